package main

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/toolbailiff/bailiff/classify"
	"github.com/toolbailiff/bailiff/cmd/bailiff/internal/clientconfig"
	"github.com/toolbailiff/bailiff/internal/match"
	"github.com/toolbailiff/bailiff/internal/policyfile"
	"github.com/toolbailiff/bailiff/policy"
)

// A stackReport is what a stack's servers can do. Its exported fields are the --json output.
type stackReport struct {
	Servers   []serverReport `json:"servers"`
	Shadowed  []shadowing    `json:"shadowed"`
	Exposures []exposure     `json:"exposures"`

	protect string // the command that would protect it
}

// A serverReport holds a server's own words only once its secrets are hidden.
type serverReport struct {
	entryPlace
	Command   string              `json:"command,omitempty"`
	URL       string              `json:"url,omitempty"`
	Policy    string              `json:"policy,omitempty"` // of the proxy in front of it
	Disabled  bool                `json:"disabled,omitempty"`
	Error     string              `json:"error,omitempty"`
	Publisher *classify.Publisher `json:"publisher,omitempty"`

	Server   *scannedServer         `json:"server,omitempty"`
	Record   *classify.ServerRecord `json:"record,omitempty"`
	Tools    []stackTool            `json:"tools"`
	Findings []classify.Finding     `json:"findings"`

	guard string // what protects it, in words
}

type stackTool struct {
	Name     string               `json:"name"`
	Category policy.Category      `json:"category"`
	Traits   []classify.TraitKind `json:"traits"`
}

// fetches reports whether an agent calls the tool for what it returns. The answer
// to a change may hold outside text too, but naming those would name every tool.
func (t stackTool) fetches() bool {
	return t.Category == policy.Read || t.Category == policy.Execute || slices.Contains(t.Traits, classify.TraitPrivateData)
}

// An agentName says whose servers are meant. It is empty for files named together.
type agentName struct {
	Client  clientconfig.Client `json:"client,omitempty"`
	Project string              `json:"project,omitempty"`
}

// A shadowing is the tool names that two servers of one agent share.
type shadowing struct {
	Servers [2]string `json:"servers"`
	Tools   []string  `json:"tools"`
}

// An exposure is a set of tools with which a hijacked agent could leak data.
type exposure struct {
	agentName
	OutsideText []serverTools `json:"outside_text"`
	PrivateData []serverTools `json:"private_data"`
	SendsOut    []serverTools `json:"sends_out"`
}

type serverTools struct {
	Server    string   `json:"server"`
	Tools     []string `json:"tools"`
	Protected bool     `json:"protected"`
}

func newStackReport(s *stack) *stackReport {
	r := &stackReport{Shadowed: []shadowing{}, Exposures: []exposure{}, protect: s.commandLine("protect")}
	agents, reports := s.agents(), map[*stackServer]serverReport{}
	for _, server := range s.servers {
		reports[server] = newServerReport(server, agents)
		r.Servers = append(r.Servers, reports[server])
	}
	for _, a := range agents {
		e := exposure{agentName: agentName{a.client, a.project}}
		for i, server := range a.servers {
			report := reports[server]
			e.OutsideText = report.appendToolsWith(e.OutsideText, classify.TraitOutsideText)
			e.PrivateData = report.appendToolsWith(e.PrivateData, classify.TraitPrivateData)
			e.SendsOut = report.appendToolsWith(e.SendsOut, classify.TraitSendsOut)
			for _, earlier := range a.servers[:i] {
				if server.differsFrom(earlier) {
					r.addShadowing(reports[earlier], report)
				}
			}
		}
		if e.OutsideText != nil && e.PrivateData != nil && e.SendsOut != nil {
			r.Exposures = append(r.Exposures, e)
		}
	}
	return r
}

func newServerReport(s *stackServer, agents []agent) serverReport {
	r := serverReport{
		entryPlace: placeOf(s.Entry), Disabled: s.Disabled, Publisher: s.publisher,
		Tools: []stackTool{}, Findings: []classify.Finding{}, guard: "no",
	}
	if s.URL != "" {
		r.URL = s.Shown()
	} else {
		r.Command = s.Shown()
	}
	if s.err != nil && !s.Disabled {
		r.Error = s.err.Error()
	}
	if proxy, ok := s.Proxy(); proxy.Shadow {
		r.guard = "no: its proxy has --shadow"
	} else if ok {
		r.Policy, r.guard = proxy.Policy, "by "+shortPath(proxy.Policy)
	}
	if s.listing == nil {
		return r
	}

	hide := s.launch.Secrets.Hide
	scan, err := newScanReport(*s.listing, s.neighbours(agents))
	if err != nil {
		r.Error = hide(err.Error())
		return r
	}
	r.Server, r.Record = &scan.Server, &scan.Record
	r.Server.Name, r.Server.Version, r.Record.Publisher = hide(r.Server.Name), hide(r.Server.Version), s.publisher
	r.Findings = s.withoutSecrets(scan.Findings)
	for _, definition := range s.listing.Tools {
		tool := stackTool{hide(definition.Name()), classify.Classify(classify.ToolOf(definition)).Category, []classify.TraitKind{}}
		for _, trait := range classify.Traits(definition) {
			if trait.Path == "" {
				tool.Traits = append(tool.Traits, trait.Kind)
			}
		}
		r.Tools = append(r.Tools, tool)
	}
	if r.Policy != "" {
		if p, err := policyfile.Load(r.Policy); err != nil {
			r.guard += ", which cannot be loaded"
		} else if findDrift(p, s.listing.Tools, scan.Tools).found() {
			r.guard += "; its tools have changed since that was written"
		}
	}
	return r
}

func (s *stackServer) withoutSecrets(findings []classify.Finding) []classify.Finding {
	hide, shown := s.launch.Secrets.Hide, []classify.Finding{}
	for _, f := range findings {
		f.Tool, f.Where, f.Evidence = hide(f.Tool), hide(f.Where), hide(f.Evidence)
		shown = append(shown, f)
	}
	return shown
}

func (r serverReport) appendToolsWith(sets []serverTools, trait classify.TraitKind) []serverTools {
	set := serverTools{Server: r.Name, Protected: r.Policy != ""}
	for _, tool := range r.Tools {
		if slices.Contains(tool.Traits, trait) && (trait != classify.TraitOutsideText || tool.fetches()) {
			set.Tools = append(set.Tools, tool.Name)
		}
	}
	if set.Tools == nil {
		return sets
	}
	return append(sets, set)
}

func (r *stackReport) addShadowing(a, b serverReport) {
	names := map[string]bool{}
	for _, tool := range a.Tools {
		names[match.Fold(tool.Name)] = true
	}
	s := shadowing{Servers: [2]string{a.Name, b.Name}}
	for _, tool := range b.Tools {
		if names[match.Fold(tool.Name)] {
			s.Tools = append(s.Tools, tool.Name)
		}
	}
	known := func(other shadowing) bool { return other.Servers == s.Servers && slices.Equal(other.Tools, s.Tools) }
	if s.Tools != nil && !slices.ContainsFunc(r.Shadowed, known) {
		r.Shadowed = append(r.Shadowed, s)
	}
}

// fails reports whether --fail-on is met. A server that could not be scanned may hide anything.
func (r *stackReport) fails(on failOn) bool {
	return slices.ContainsFunc(r.Servers, func(s serverReport) bool { return on != "" && s.Error != "" || on.met(s.Findings) })
}

func (r *stackReport) print(w io.Writer) error {
	for _, server := range r.Servers {
		if err := server.print(w, r.Shadowed); err != nil {
			return err
		}
	}
	if len(r.Shadowed) > 0 {
		printLine(w, "Shadowed names: an agent may call one server's tool when it means the other's.")
		for _, s := range r.Shadowed {
			printLine(w, "  %s and %s: %s", shortName(s.Servers[0]), shortName(s.Servers[1]), someOf(s.Tools))
		}
		fmt.Fprintln(w)
	}
	for _, e := range r.Exposures {
		if err := e.print(w); err != nil {
			return err
		}
	}
	r.printSummary(w)
	return nil
}

func (r *stackReport) printSummary(w io.Writer) {
	var scanned, high, protectable int
	for _, s := range r.Servers {
		if s.Record == nil {
			continue
		}
		scanned, high = scanned+1, high+s.Record.HighFindings
		if s.Command != "" && s.Policy == "" {
			protectable++
		}
	}
	printLine(w, "Scanned %d of %s: %s.", scanned, counted(len(r.Servers), "server"), counted(high, "high finding"))
	if protectable > 0 {
		printLine(w, "To guard %d of them: %s", protectable, r.protect)
	}
}

// print leaves out the findings that only repeat a name among the shadowed.
func (r serverReport) print(w io.Writer, shadowed []shadowing) error {
	printLine(w, "%s", r.heading())
	if r.Record == nil {
		printIndented(w, "  ", "Not scanned: "+cmp.Or(r.Error, "it is disabled"))
		fmt.Fprintln(w)
		return nil
	}
	rows := slices.Concat([][]string{
		{"Server", cmp.Or(strings.TrimSpace(shortName(r.Server.Name)+" "+shortName(r.Server.Version)), "unnamed")},
		{"Tools", toolCounts(*r.Record)},
		{"Capabilities", cmp.Or(strings.Join(r.Record.Capabilities, ", "), "none")},
		{"Grade", r.Record.Grade + ": " + gradeMeaning(*r.Record)},
		{"Context tokens", fmt.Sprint("an estimated ", r.Record.EstimatedTokens)},
		{"Protected", r.guard},
	}, publisherRows(r.Publisher))
	for _, row := range rows {
		row[0] = "  " + row[0]
	}
	err := writeTable(w, rows)
	fmt.Fprintln(w)
	printFindings(w, slices.DeleteFunc(slices.Clone(r.Findings), func(f classify.Finding) bool {
		return f.Kind == classify.FindingShadowing && !isHigh(f) && slices.ContainsFunc(shadowed, func(s shadowing) bool { return slices.Contains(s.Tools, f.Tool) })
	}))
	return err
}

func (e exposure) print(w io.Writer) error {
	defer fmt.Fprintln(w)
	who := string(cmp.Or(e.Client, "An agent with these servers"))
	if e.Project != "" {
		who += ", in " + shortPath(e.Project) + ","
	}
	printLine(w, "%s has tools that together could leak your data on an outsider's orders. They:", who)
	var rows [][]string
	add := func(label string, sets []serverTools) {
		for _, set := range sets {
			server := shortName(set.Server)
			if set.Protected {
				server += " (protected)"
			}
			rows, label = append(rows, []string{"  " + label, server, someOf(set.Tools)}), ""
		}
	}
	add("read outside text", e.OutsideText)
	add("read private data", e.PrivateData)
	add("send data out", e.SendsOut)
	return writeTable(w, rows)
}

// someOf lists the first few names, and counts the rest.
func someOf(names []string) string {
	const most = 4
	var shown []string
	for _, name := range names[:min(len(names), most)] {
		shown = append(shown, shortName(name))
	}
	if len(names) > most {
		return fmt.Sprintf("%s and %d more", strings.Join(shown, ", "), len(names)-most)
	}
	return strings.Join(shown, ", ")
}

package main

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/toolbailiff/bailiff/classify"
	"github.com/toolbailiff/bailiff/cmd/bailiff/internal/atomicfile"
	"github.com/toolbailiff/bailiff/cmd/bailiff/internal/clientconfig"
	"github.com/toolbailiff/bailiff/internal/policyfile"
	"github.com/toolbailiff/bailiff/internal/state"
	"github.com/toolbailiff/bailiff/policy"
)

type protectFlags struct {
	editFlags
	state     stateFlag
	domains   []string
	askClient bool
}

func newProtectCommand() *cobra.Command {
	var f protectFlags
	cmd := &cobra.Command{
		Use:   "protect [FILE...]",
		Short: "Put a proxy and a containing policy in front of each stdio server",
		Long: `Protect scans each stdio server, writes a pinned, containing policy for it, and
puts 'bailiff proxy' before its command in the client's configuration.

It shows the change and asks first, keeps a backup, and leaves the rest of the
file as it is. It never replaces a policy that exists. 'bailiff stack unprotect'
undoes it.`,
		Example: `  bailiff stack protect --dry-run
  bailiff stack protect --trust example.com`,
		RunE: f.run,
	}
	f.addTo(cmd)
	f.addTimeoutTo(cmd)
	f.state.addTo(cmd)
	addTrustFlag(cmd, &f.domains)
	cmd.Flags().BoolVar(&f.askClient, "ask-client", false, "let the client's user approve calls, which trusts the client")
	return cmd
}

// A protection is a server that is to get a policy, a proxy, or both.
type protection struct {
	*stackServer
	name, policy string
}

func (f *protectFlags) run(cmd *cobra.Command, paths []string) error {
	flags, err := f.proxyFlags(cmd)
	if err != nil {
		return err
	}
	bailiff, err := ownPath()
	if err != nil {
		return err
	}
	folder, err := state.UserFile(clientconfig.PolicyFolder)
	if err != nil {
		return err
	}
	s, err := f.load(cmd, paths)
	if err != nil {
		return err
	}
	plan := newEditPlan()
	protections := plan.choose(s.servers, folder)
	if len(protections) > 0 && !f.dryRun {
		// Those that have a proxy are scanned too, as a new tool may imitate one of theirs.
		stdio := slices.DeleteFunc(slices.Clone(s.servers), func(server *stackServer) bool { return len(server.Argv) == 0 || !server.startable() })
		if err := f.scan(cmd, stdio); err != nil {
			return err
		}
	}

	agents := s.agents()
	for _, p := range protections {
		notes, err := f.preparePolicy(plan, p, agents)
		switch _, hasProxy := p.Proxy(); {
		case err != nil:
			plan.cannotGuard(p.stackServer, err)
		case hasProxy:
			plan.add(clientconfig.Change{Entry: p.Entry}, p.policy, notes)
		default:
			if p.Project != "" && strings.HasPrefix(p.Path, p.Project+string(filepath.Separator)) && filepath.Base(p.Path) != ".claude.json" {
				notes = append(notes, "This file is the project's, and the new paths are this machine's: do not commit the change.")
			}
			plan.add(p.Protect(bailiff, p.name, p.policy, flags...), p.policy, notes)
		}
	}
	if strings.Contains(bailiff, "go-build") {
		plan.advice = "Warning: 'go run' made this program, and Go will delete it. Install it, then unprotect and protect again.\n"
	}
	plan.advice += "Restart the clients. Calls that are held wait in 'bailiff approvals list'.\nTo undo: " + s.commandLine("unprotect")
	return f.carryOut(cmd, s, plan)
}

// proxyFlags returns the flags that every proxy gets. The state is spelled out,
// since each client gives its servers another environment and folder, and
// containment across servers needs them all to share one.
func (f *protectFlags) proxyFlags(cmd *cobra.Command) (flags []string, err error) {
	location := f.state.location()
	if state.IsMemory(location) {
		return nil, usageErrorf(cmd, "the proxies must share their state, so it cannot be in memory")
	}
	location, err = state.Absolute(location)
	flags = []string{"--state", location}
	if f.askClient {
		flags = append(flags, "--ask-client")
	}
	return flags, cmp.Or(err, checkDomains(cmd, f.domains))
}

// ownPath prefers this program's name on the PATH, which outlasts an upgrade
// where a package manager links it to a folder for each version.
func ownPath() (string, error) {
	self, err := os.Executable()
	if onPath, missing := exec.LookPath("bailiff"); err == nil && missing == nil && sameFile(onPath, self) {
		return onPath, nil
	}
	return self, err
}

// choose returns the servers to protect, and notes in the plan why not the others.
func (plan *editPlan) choose(servers []*stackServer, folder string) (chosen []protection) {
	for _, server := range servers {
		proxy, hasProxy := server.Proxy()
		lostPolicy := hasProxy && filepath.Dir(proxy.Policy) == folder && isMissing(proxy.Policy)
		switch err := cmp.Or(server.Protectable(), server.err); {
		case proxy.Shadow:
			plan.leave(server, false, "Its proxy has --shadow, and so refuses nothing.")
		case hasProxy && !lostPolicy:
			plan.leave(server, true, "It is already protected, by "+shortPath(proxy.Policy)+".")
		case server.Disabled:
			plan.leave(server, false, "It is disabled. Enable it, and run protect again.")
		case server.URL != "":
			plan.leave(server, false, fmt.Sprintf(howToGuardRemote, server.slug()))
		case err != nil:
			plan.cannotGuard(server, err)
		case lostPolicy:
			chosen = append(chosen, protection{stackServer: server, policy: proxy.Policy})
		default:
			name := server.stateName(chosen)
			chosen = append(chosen, protection{server, name, filepath.Join(folder, name+".json")})
		}
	}
	return chosen
}

const howToGuardRemote = `It is remote, so it needs a gateway that you keep running:
  bailiff scan --url URL --pin --contain --out %[1]s.json
  bailiff proxy --policy %[1]s.json --name %[1]s --upstream URL
Pass its headers with --header and --upstream-header, then point the entry at http://127.0.0.1:8080/mcp.`

func isMissing(path string) bool {
	_, err := os.Lstat(path)
	return errors.Is(err, os.ErrNotExist)
}

var notInSlug = regexp.MustCompile(`[^a-z0-9]+`)

// slug spells the server's name so that it is safe in a file's name and a shell.
func (s *stackServer) slug() string {
	slug := notInSlug.ReplaceAllString(strings.ToLower(s.Name), "-")
	return cmp.Or(strings.Trim(slug[:min(len(slug), 40)], "-"), "server")
}

// stateName names a server's policy and counters. Clients that start it in the
// same way share them. No value of its environment goes into the name.
func (s *stackServer) stateName(earlier []protection) string {
	sum := sha256.Sum256(fmt.Appendf(nil, "%q %q %q %q", s.Name, s.Argv, s.Folder(), s.Sets()))
	base := fmt.Sprintf("%s-%x", s.slug(), sum[:4])
	name := base
	for n := 2; slices.ContainsFunc(earlier, func(p protection) bool { return p.name == name && !p.launch.Same(s.launch) }); n++ {
		name = fmt.Sprint(base, "-", n)
	}
	return name
}

// preparePolicy adds a server's policy to the plan, unless there is one
// already, and says what the user should know of it.
func (f *protectFlags) preparePolicy(plan *editPlan, p protection, agents []agent) (notes []string, _ error) {
	if p.listing == nil {
		return nil, p.err
	}
	opts := append(p.neighbours(agents), classify.PinDefinitions(), classify.Contain(), classify.TrustDomains(f.domains...))
	report, err := newScanReport(*p.listing, opts)
	if err != nil {
		return nil, errors.New(p.launch.Secrets.Hide(err.Error()))
	}
	if isMissing(p.policy) {
		for i := range report.recommended.Tools {
			rule := &report.recommended.Tools[i].Rule
			rule.Description = p.launch.Secrets.Hide(rule.Description) // it quotes the server
		}
		var text bytes.Buffer
		if err := report.writePolicy(&text); err != nil {
			return nil, err
		}
		plan.policies[p.policy] = text.Bytes()
		notes = describePolicy(report)
	} else {
		kept, err := policyfile.Load(p.policy)
		if err != nil {
			return nil, err
		}
		notes = []string{"Its policy exists, and is kept as it is."}
		if findDrift(kept, p.listing.Tools, report.Tools).found() {
			notes = append(notes, "Its tools have changed since: to accept them, delete the policy and run protect again.")
		}
	}
	for _, finding := range p.withoutSecrets(report.Findings) {
		if isHigh(finding) {
			notes = append(notes, fmt.Sprintf("High finding in %s: %s", findingPlace(finding), finding.Evidence))
		}
	}
	for i := range notes {
		notes[i] = p.launch.Secrets.Hide(notes[i])
	}
	return notes, nil
}

// describePolicy says what a client will miss under the recommended policy.
func describePolicy(report *scanReport) []string {
	byAction := map[policy.Action][]string{}
	for _, tool := range report.recommended.Tools {
		byAction[tool.Rule.Action] = append(byAction[tool.Rule.Action], shortName(tool.Name))
	}
	notes := []string{fmt.Sprintf("Its policy pins %s, and closes resources and prompts.", counted(len(report.recommended.Tools), "tool"))}
	if names := byAction[policy.Hide]; names != nil {
		notes = append(notes, "Hidden: "+strings.Join(names, ", "))
	}
	if names := byAction[policy.RequireApproval]; names != nil {
		notes = append(notes, "Only with approval: "+strings.Join(names, ", "))
	}
	report.warn()
	for _, warning := range report.Warnings {
		notes = append(notes, "Warning: "+warning+".")
	}
	return notes
}

// writePrivate writes a file, and the folders above it, for the user alone.
func writePrivate(path string, data []byte) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	return atomicfile.Write(path, data)
}

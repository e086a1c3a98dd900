package clientconfig

import (
	"bytes"
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/toolbailiff/bailiff/cmd/bailiff/internal/atomicfile"
	"github.com/toolbailiff/bailiff/internal/display"
	"github.com/toolbailiff/bailiff/internal/document/textenc"
	"github.com/toolbailiff/bailiff/internal/rawjson"
)

// A Change gives an entry another command line, which has more or fewer words
// at its start.
type Change struct {
	Entry *Entry
	Argv  []string
}

// Apply makes changes to one file, all or none. It reads the file again, since
// clients write to theirs at any time, and hands what it read to backUp first.
func Apply(changes []Change, backUp func(*File) error) error {
	source := changes[0].Entry.Source
	path, err := filepath.EvalSymlinks(source.Path)
	if err != nil {
		return err
	}
	if info, err := os.Stat(path); err == nil && info.Mode().Perm()&0o200 == 0 {
		return fmt.Errorf("%s is read-only", source.Path)
	}
	f, err := Read(source)
	if err != nil {
		return err
	}
	data, err := f.with(changes)
	if err != nil {
		return err
	}
	if err := backUp(f); err != nil {
		return err
	}
	if now, err := readRegular(path); err != nil || !bytes.Equal(now, f.Data) {
		return fmt.Errorf("another program is writing %s: close it and try again", source.Path)
	}
	return atomicfile.Write(path, data)
}

// A splice replaces a stretch of a file's text.
type splice struct {
	start, end int
	text       string
}

// with returns the file's bytes with the changes made.
func (f *File) with(changes []Change) ([]byte, error) {
	var splices []splice
	for _, change := range changes {
		switch e := f.holding(change.Entry, change.Entry.Argv); {
		case e == nil:
			return nil, fmt.Errorf("%s: %q has been edited since it was read", f.Path, change.Entry.Name)
		case len(change.Argv) > len(e.Argv):
			splices = append(splices, f.prepend(e, change.Argv[:len(change.Argv)-len(e.Argv)])...)
		default:
			splices = append(splices, f.drop(e, len(e.Argv)-len(change.Argv))...)
		}
	}
	slices.SortFunc(splices, func(a, b splice) int { return a.start - b.start })
	var text []byte
	done := 0
	for _, s := range splices {
		text, done = append(append(text, f.text[done:s.start]...), s.text...), s.end
	}
	data := textenc.EncodeLike(f.Data, append(text, f.text[done:]...))

	edited, err := parseFile(f.Source, data)
	for _, change := range changes {
		if err != nil || edited.holding(change.Entry, change.Argv) == nil {
			return nil, fmt.Errorf("%s: the change would not read back as it should, so make it by hand", f.Path)
		}
	}
	return data, nil
}

// holding returns this file's version of an entry, if that has the command line.
func (f *File) holding(entry *Entry, argv []string) *Entry {
	for _, e := range f.Entries {
		if e.place == entry.place && slices.Equal(e.Argv, argv) {
			return e
		}
	}
	return nil
}

var (
	leadingSpace = regexp.MustCompile(`^\s*`)
	nextComma    = regexp.MustCompile(`^(?:\s|(?://|#).*\n|/\*(?:[^*]|\*+[^*/])*\*+/)*(,\s*)`) // past any comments
	endOfList    = regexp.MustCompile(`^\s*,?\s*\]`)
	onlyAComma   = regexp.MustCompile(`^\s*,?\s*$`)
)

// prepend puts words before an entry's command. That moves into "args" as it is spelled.
func (f *File) prepend(e *Entry, words []string) []splice {
	command, args := e.node.members["command"], e.node.members["args"]
	var literals []string
	for _, word := range words {
		// TOML reads a JSON string too, if DEL is escaped.
		literals = append(literals, string(display.JSON(rawjson.Quote(word))))
	}
	replaced := splice{command.start, command.end, literals[0]}
	items := strings.Join(append(literals[1:], string(f.text[command.start:command.end])), ", ")
	if args == nil {
		replaced.text += f.argsKeyAfter(command) + "[" + items + "]"
		return []splice{replaced}
	}
	at := args.start + len("[")
	if len(args.items) > 0 {
		space := string(leadingSpace.Find(f.text[at:]))
		at, items = at+len(space), items+","+cmp.Or(space, " ")
	}
	return []splice{replaced, {at, at, items}}
}

// argsKeyAfter returns what leads from the value of command to that of a new "args".
func (f *File) argsKeyAfter(command *node) string {
	before, newline := f.text[:command.keyStart], "\n"
	if bytes.Contains(f.text, []byte("\r\n")) {
		newline = "\r\n"
	}
	gap := " "
	if indent := before[bytes.LastIndexByte(before, '\n')+1:]; len(bytes.TrimSpace(indent)) == 0 {
		gap = newline + string(indent)
	}
	if !command.inTable {
		gap = "," + gap
	}
	if isTOML(f.Path) {
		return gap + string(f.text[command.keyStart:command.nameStart]) + "args = "
	}
	return gap + `"args": `
}

// drop undoes prepend of n words.
func (f *File) drop(e *Entry, n int) []splice {
	command, args := e.node.members["command"], e.node.members["args"]
	first, last := args.items[0], args.items[n-1]
	restored := splice{command.start, command.end, string(f.text[last.start:last.end])}

	proxy, _ := e.Proxy()
	end := endOfList.Find(f.text[last.end:])
	if proxy.addedArgs && end != nil && command.end <= args.keyStart && onlyAComma.Match(f.text[command.end:args.keyStart]) {
		restored.end = last.end + len(end)
		return []splice{restored}
	}
	splices := []splice{restored, {first.start, last.end, ""}}
	if found := nextComma.FindSubmatchIndex(f.text[last.end:]); found != nil {
		splices = append(splices, splice{last.end + found[2], last.end + found[3], ""})
	}
	return splices
}

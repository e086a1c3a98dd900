package registry

import (
	"regexp"
	"slices"
	"strings"
)

// The registry's types of package.
const (
	npm   = "npm"
	pypi  = "pypi"
	oci   = "oci"
	nuget = "nuget"
)

// A pkg is a package of any version. The zero value is none.
type pkg struct{ kind, name string }

// Each pattern takes a name and a plain version. What installs something else
// under the name, such as name@npm:other or name@git+https://..., does not fit.
var specifiers = map[string]*regexp.Regexp{
	npm:   regexp.MustCompile(`^((?:@[\w.-]+/)?\w[\w.-]*)(?:@[\w^~*<>=][\w.^~*<>=+-]*)?$`),
	pypi:  regexp.MustCompile(`^(\w[\w.-]*)(?:\[[\w,-]*\])?(?:(?:@|[=<>~!]=?)[\w.*,<>=!+]+)?$`),
	oci:   regexp.MustCompile(`^((?:[\w.-]+(?::\d+)?/)?\w[\w./-]*)(?::[\w.-]+)?(?:@sha256:\w+)?$`),
	nuget: regexp.MustCompile(`^(\w[\w.-]*)(?:@[\w.*-]+)?$`),
}

var (
	pypiSeparators = regexp.MustCompile(`[-_.]+`)
	wordBreak      = regexp.MustCompile(`[-_@]+|\b/`)
	archive        = regexp.MustCompile(`\.(tgz|tar|tar\.gz|whl|zip)$`)
)

// newPackage spells a package in one way, without its version.
func newPackage(kind, specifier string) pkg {
	pattern := specifiers[kind]
	if pattern == nil || archive.MatchString(specifier) || !pattern.MatchString(specifier) {
		return pkg{}
	}
	name := pattern.FindStringSubmatch(specifier)[1]
	switch kind {
	case pypi:
		name = pypiSeparators.ReplaceAllString(strings.ToLower(name), "-")
	case nuget:
		name = strings.ToLower(name)
	case oci:
		name = strings.TrimPrefix(strings.TrimPrefix(name, "docker.io/"), "library/")
	}
	return pkg{kind, name}
}

// A runner is a command that fetches a package and runs it. A flag that is not
// listed could change where the package comes from or what runs, so it leaves
// the package unknown.
type runner struct {
	kind             string
	commands         []string
	switches, valued string // flags without a value, and with one
	naming           string // flags whose value is the package
}

var runners = []runner{
	{
		kind: npm, commands: []string{"npx", "bunx", "pnpx", "npm exec", "pnpm dlx", "yarn dlx", "bun x"},
		switches: "-y --yes -q --quiet --silent --prefer-online --prefer-offline --bun --", naming: "-p --package",
	},
	{
		kind: pypi, commands: []string{"uvx", "uv tool run", "pipx run"},
		switches: "-q --quiet --isolated --refresh --no-cache --native-tls --", valued: "-p --python", naming: "--from --spec",
	},
	{
		kind: oci, commands: []string{"docker run", "podman run", "docker container run"},
		switches: "-i -t -it -q --interactive --rm --init --read-only --quiet",
		valued: "-e --env --env-file -v --volume --mount --name --network --net -p --publish -u --user -w --workdir " +
			"--pull --platform -m --memory --cpus --cap-drop --security-opt --add-host -l --label",
	},
	{kind: nuget, commands: []string{"dnx"}, switches: "-y --yes"},
}

var programName = regexp.MustCompile(`(?i)^(?:.*[/\\])?(.*?)(?:\.exe|\.cmd)?$`)

// packageOf returns the package that a command line runs, and the arguments that it gets.
func packageOf(argv []string) (pkg, []string) {
	if len(argv) == 0 {
		return pkg{}, nil
	}
	words := slices.Concat([]string{programName.ReplaceAllString(argv[0], "$1")}, argv[1:])
	if len(words) > 1 && strings.EqualFold(words[0]+" "+words[1], "cmd /c") {
		return packageOf(argv[2:])
	}
	for _, r := range runners {
		for _, command := range r.commands {
			if start := strings.Fields(command); len(words) > len(start) && slices.Equal(words[:len(start)], start) {
				return r.read(words[len(start):])
			}
		}
	}
	return pkg{}, nil
}

func (r runner) read(args []string) (pkg, []string) {
	var named []string
	for ; len(args) > 0 && strings.HasPrefix(args[0], "-"); args = args[1:] {
		flag, value, hasValue := strings.Cut(args[0], "=")
		among := func(flags string) bool { return slices.Contains(strings.Fields(flags), flag) }
		if among(r.switches) {
			continue
		}
		if !among(r.valued+" "+r.naming) || len(args) == 1 {
			return pkg{}, nil
		}
		if !hasValue {
			value, args = args[1], args[1:]
		}
		if among(r.naming) {
			named = append(named, value)
		}
	}
	if len(args) == 0 || len(named) > 1 {
		return pkg{}, nil
	}
	p := newPackage(r.kind, append(named, args[0])[0])
	// Beside a named package, the program can be any at all, such as a shell.
	if len(named) > 0 && !slices.Contains(append(wordsOf(p.name), "mcp"), wordsOf(args[0])[0]) {
		return pkg{}, nil
	}
	return p, args[1:]
}

func wordsOf(name string) []string { return wordBreak.Split(strings.ToLower(name), -1) }

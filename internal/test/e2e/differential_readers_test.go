package e2e

import (
	"encoding/json"
	"net/netip"
	"net/url"
	"path"
	"regexp"
	"strconv"
	"strings"
)

// These read an argument as servers in other languages and on other systems do,
// with none of the library's code.

// asPython is what the Python SDK gives a parameter that is not plain str.
func asPython(argument any) any {
	text, _ := argument.(string)
	var parsed any
	if json.Unmarshal([]byte(strings.ReplaceAll(text, "NaN", "0")), &parsed) != nil {
		return argument
	}
	switch parsed.(type) {
	case nil, []any, map[string]any:
		return parsed
	}
	return argument
}

// asList reads a parameter that takes a value or a list of them.
func asList(argument any) []any {
	if list, ok := argument.([]any); ok {
		return list
	}
	return []any{argument}
}

// asAssigned reads a member of what Object.assign({}, arguments) returns.
func asAssigned(arguments map[string]any, key string) any {
	if own, ok := arguments[key]; ok {
		return own
	}
	prototype, _ := arguments["__proto__"].(map[string]any)
	return prototype[key]
}

// asNumber converts as pydantic's float and JavaScript's Number do between them.
func asNumber(argument any) (float64, bool) {
	text, isText := argument.(string)
	if !isText {
		number, ok := argument.(float64)
		return number, ok
	}
	text = strings.ReplaceAll(strings.TrimSpace(text), "_", "")
	if digits, hex := strings.CutPrefix(strings.ToLower(text), "0x"); hex {
		number, err := strconv.ParseInt(digits, 16, 64)
		return float64(number), err == nil
	}
	number, err := strconv.ParseFloat(text, 64)
	return number, err == nil
}

// inUpperCase is str.upper and toUpperCase.
func inUpperCase(argument any) string {
	text, _ := argument.(string)
	return strings.ToUpper(strings.NewReplacer("ß", "SS", "ﬁ", "FI").Replace(text))
}

// asFiles returns each file that some server, in /home/ann/notes, opens for a path.
func asFiles(argument any) (files []string) {
	given, _ := argument.(string)
	spellings := []string{given, strings.Trim(strings.TrimSpace(given), `"'`)}
	if parsed, err := url.Parse(given); err == nil && (parsed.Scheme == "file" || parsed.Scheme == "") {
		spellings = append(spellings, parsed.Path)
	}
	for _, spelling := range spellings {
		files = append(files, onPOSIX(spelling), strings.ToLower(onPOSIX(spelling)), onWindows(spelling))
	}
	return files
}

var (
	home        = regexp.MustCompile(`^(~|~ann|\$HOME)(/|$)`)
	windowsRoot = regexp.MustCompile(`^(//\?/c:|//localhost/c\$|/?c:|/mnt/c)`)
	windowsEnd  = regexp.MustCompile(`([^/. :])[. ]*(::\$data|::\$index_allocation)?(/|$)`)
)

func onPOSIX(file string) string {
	if file = home.ReplaceAllString(file, "/home/ann/"); path.IsAbs(file) {
		return path.Clean(file)
	}
	return path.Join("/home/ann/notes", file)
}

// onWindows gives a file on drive C as a POSIX path in lower case.
func onWindows(file string) string {
	file = windowsRoot.ReplaceAllString(strings.ToLower(strings.ReplaceAll(file, `\`, "/")), "")
	return strings.ReplaceAll(windowsEnd.ReplaceAllString(onPOSIX(file), "$1$3"), "privat~1", "private")
}

// asAddress is where a fetch of a URL ends up, on a network with NAT64.
func asAddress(argument any) netip.Addr {
	text, _ := argument.(string)
	parsed, err := url.Parse(strings.ReplaceAll(strings.TrimSpace(text), `\`, "/"))
	if err != nil {
		return netip.Addr{}
	}
	host := strings.TrimSuffix(strings.ToLower(parsed.Hostname()), ".")
	if number, err := strconv.ParseUint(host, 0, 32); err == nil {
		return netip.AddrFrom4([4]byte{byte(number >> 24), byte(number >> 16), byte(number >> 8), byte(number)})
	}
	address, _ := netip.ParseAddr(host)
	if host == "localhost" || address.IsUnspecified() {
		return netip.MustParseAddr("127.0.0.1")
	}
	if all := address.As16(); netip.MustParsePrefix("64:ff9b::/96").Contains(address) {
		return netip.AddrFrom4([4]byte(all[12:]))
	}
	return address.Unmap()
}

package operator

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"net/netip"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/toolbailiff/bailiff/policy/internal/arguments"
)

// URLs are read here and not by net/url, which accepts much that browsers and
// other libraries take to a different host. Only what they agree on is decided.

const maxHostLength = 253

// A host is a name, folded and without its final dot, or else an address.
type host struct {
	name    []byte
	address netip.Addr
}

type hostSet struct {
	names     map[string]bool // a name that starts with a dot stands for its subdomains
	addresses map[netip.Addr]bool
	ranges    []netip.Prefix
}

func compileHosts(operand arguments.Value, _ Options) (Operator, error) {
	texts, err := constants(operand, "a host")
	if err != nil {
		return Operator{}, err
	}
	hosts := &hostSet{names: map[string]bool{}, addresses: map[netip.Addr]bool{}}
	for _, text := range texts {
		if !hosts.add(text) {
			return Operator{}, fmt.Errorf(`must list ASCII hosts such as "example.com", "*.example.com" or "192.0.2.1", or ranges from their first address `+
				`such as "10.0.0.0/8", with no scheme, port or path, and %q is not one`, text)
		}
	}
	return onText("a plain http or https URL", false, func(url []byte, s *Scratch) Outcome {
		switch h, ok := s.value.hostOf(url); {
		case !ok || !s.Meter.Spend(len(url)+len(hosts.ranges)):
			return Undecidable
		case hosts.has(h):
			return True
		case hosts.hasAliasOf(h):
			return FalseAsWritten
		}
		return False
	}), nil
}

func (hosts *hostSet) add(text string) bool {
	if addresses, err := netip.ParsePrefix(text); err == nil {
		if first := addresses.Addr(); first.Is4In6() {
			addresses = netip.PrefixFrom(first.Unmap(), addresses.Bits()-96)
		}
		hosts.ranges = append(hosts.ranges, addresses)
		return addresses.IsValid() && addresses == addresses.Masked()
	}
	if address, err := netip.ParseAddr(strings.TrimSuffix(strings.TrimPrefix(text, "["), "]")); err == nil {
		hosts.addresses[address.Unmap()] = true
		return address.Zone() == ""
	}
	text, subdomains := strings.CutPrefix(text, "*.")
	h, ok := new(buffers).host([]byte(text))
	switch {
	case !ok || h.address.IsValid():
		return false
	case subdomains:
		hosts.names["."+string(h.name)] = true
	default:
		hosts.names[string(h.name)] = true
	}
	return true
}

func (hosts *hostSet) has(h host) bool {
	if h.address.IsValid() {
		return hosts.addresses[h.address] || slices.ContainsFunc(hosts.ranges, func(r netip.Prefix) bool { return r.Contains(h.address) })
	}
	for i, c := range h.name {
		if (i == 0 || c == '.') && hosts.names[string(h.name[i:])] {
			return true
		}
	}
	return false
}

// thisMachine has the usual ways to reach the server's own machine.
var thisMachine = []host{
	{name: []byte("localhost")}, {address: netip.MustParseAddr("127.0.0.1")}, {address: netip.IPv6Loopback()},
	{address: netip.IPv4Unspecified()}, {address: netip.IPv6Unspecified()},
}

// translated has the IPv6 ranges whose addresses stand for an IPv4 address, and
// the byte at which that starts: IPv4-compatible, SIIT, NAT64 and 6to4.
var translated = [...]struct {
	netip.Prefix
	at int
}{
	{netip.MustParsePrefix("::/96"), 12}, {netip.MustParsePrefix("::ffff:0:0:0/96"), 12},
	{netip.MustParsePrefix("64:ff9b::/32"), 12}, {netip.MustParsePrefix("2002::/16"), 2},
}

// hasAliasOf reports whether the set has a host that h reaches on some networks.
func (hosts *hostSet) hasAliasOf(h host) bool {
	same := func(other host) bool { return h.address == other.address && bytes.Equal(h.name, other.name) }
	if slices.ContainsFunc(thisMachine, same) || bytes.HasSuffix(h.name, []byte(".localhost")) {
		// A range that starts at the unspecified address says nothing of loopback.
		return slices.ContainsFunc(thisMachine[:3], hosts.has)
	}
	for _, t := range translated {
		if all := h.address.As16(); t.Contains(h.address) {
			return hosts.has(host{address: netip.AddrFrom4([4]byte(all[t.at:]))})
		}
	}
	return false
}

// hostOf returns the host of a plain http or https URL.
func (b *buffers) hostOf(url []byte) (h host, ok bool) {
	authority, ok := cutHTTP(url)
	if !ok || hasSpaceOrBackslash(authority) {
		return host{}, false
	}
	if end := slices.IndexFunc(authority, func(c byte) bool { return c == '/' || c == '?' || c == '#' }); end >= 0 {
		authority = authority[:end]
	}
	if colon := bytes.LastIndexByte(authority, ':'); colon >= 0 && colon > bytes.LastIndexByte(authority, ']') {
		if !isPort(authority[colon+1:]) {
			return host{}, false
		}
		authority = authority[:colon]
	}
	return b.host(authority)
}

// cutHTTP takes off http:// or https://, in any case.
func cutHTTP(url []byte) (rest []byte, ok bool) {
	if len(url) < len("http://") || !bytes.EqualFold(url[:4], []byte("http")) {
		return nil, false
	}
	if rest = url[4:]; rest[0] == 's' || rest[0] == 'S' {
		rest = rest[1:]
	}
	return bytes.CutPrefix(rest, []byte("://"))
}

// hasSpaceOrBackslash counts control characters as space.
func hasSpaceOrBackslash(text []byte) bool {
	if bytes.IndexByte(text, '\\') >= 0 {
		return true
	}
	// Eight bytes at a time: a high bit is set if one is below '!' or above '~'.
	const eachByte = 0x0101010101010101
	for ; len(text) >= 8; text = text[8:] {
		if word := binary.LittleEndian.Uint64(text); ((word-'!'*eachByte)|(word+eachByte))&(0x80*eachByte) != 0 {
			break
		}
	}
	return bytes.ContainsFunc(text, func(r rune) bool { return r <= ' ' || r > '~' && (unicode.IsSpace(r) || unicode.IsControl(r)) })
}

func isPort(digits []byte) bool {
	if len(digits) == 0 {
		return true
	}
	_, err := strconv.ParseUint(string(digits), 10, 16)
	return err == nil
}

func (b *buffers) host(text []byte) (h host, ok bool) {
	if len(text) > 2 && text[0] == '[' && text[len(text)-1] == ']' {
		h, ok = canonicalAddress(text[1 : len(text)-1])
		return h, ok && bytes.IndexByte(text, ':') >= 0
	}
	text = bytes.TrimSuffix(text, []byte("."))
	if !isHostName(text) {
		return host{}, false
	}
	if h.name = b.fold(text); isNumeric(h.name[bytes.LastIndexByte(h.name, '.')+1:]) {
		return canonicalAddress(h.name)
	}
	return h, true
}

func isHostName(text []byte) bool {
	previous := byte('.')
	for _, c := range text {
		letterOrDigit := 'a' <= c|0x20 && c|0x20 <= 'z' || '0' <= c && c <= '9'
		if !letterOrDigit && c != '-' && c != '_' && (c != '.' || previous == '.') {
			return false
		}
		previous = c
	}
	return previous != '.' && len(text) <= maxHostLength
}

// isNumeric reports whether a last label makes resolvers read the whole host as
// an IPv4 address, as in 127.1 and 0x7f000001.
func isNumeric(label []byte) bool {
	if digits, hex := bytes.CutPrefix(label, []byte("0x")); hex {
		return len(bytes.Trim(digits, "0123456789abcdef")) == 0
	}
	return len(bytes.Trim(label, "0123456789")) == 0
}

func canonicalAddress(text []byte) (h host, ok bool) {
	address, err := netip.ParseAddr(string(text))
	if err != nil || address.Zone() != "" {
		return host{}, false
	}
	return host{address: address.Unmap()}, bytes.EqualFold(address.AppendTo(make([]byte, 0, 48)), text)
}

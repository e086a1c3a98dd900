package gateway

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"net/http"
	"strings"
)

const sessionHeader = "Mcp-Session-Id"

// sessionSigner ties the upstream's session ids to the grant that they were
// given to. A client sees the id, a dot and a signature of the id and its
// grant. So the gateway keeps no table that clients could fill or flush.
type sessionSigner []byte

// newSessionSigner gives the upstream at each path a key of its own. Two of them
// may well hand out the same id, to different grants.
func newSessionSigner(key []byte, path string) sessionSigner {
	if path == Path {
		return key
	}
	return fmt.Appendf(nil, "%q %q", path, key)
}

func (key sessionSigner) sign(grant, id string) string {
	mac := hmac.New(sha256.New, key)
	fmt.Fprintf(mac, "session %q %q", grant, id)
	return id + "." + base64.RawURLEncoding.EncodeToString(mac.Sum(nil)[:16])
}

// owns reports whether a request names no session, or one of this grant's.
func (key sessionSigner) owns(grant string, header http.Header) bool {
	switch ids := header.Values(sessionHeader); len(ids) {
	case 0:
		return true
	case 1:
		return ids[0] == "" || hmac.Equal([]byte(ids[0]), []byte(key.sign(grant, upstreamSession(ids[0]))))
	default:
		return false
	}
}

// upstreamSession returns a signed id without its signature.
func upstreamSession(signed string) string {
	return signed[:max(strings.LastIndexByte(signed, '.'), 0)]
}

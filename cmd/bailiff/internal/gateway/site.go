package gateway

import (
	"cmp"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/toolbailiff/bailiff/cmd/bailiff/internal/oidc"
)

// Site keeps web pages away from the gateway. A page on another site sends its
// own Origin; one that points its name at this machine sends its own Host.
type Site struct {
	// AnyHost accepts every Host, for a public address whose names are not known.
	AnyHost bool
	// Hosts are the names accepted besides localhost and loopback addresses.
	Hosts []string
	// Origins are the pages that may connect, as [ParseOrigin] returns them.
	Origins []string
	// Public is the origin that clients use, if a proxy in front hides it.
	Public string
}

// ParseOrigin returns an origin as browsers spell it.
func ParseOrigin(text string) (string, error) {
	u, err := url.Parse(strings.ToLower(strings.TrimSuffix(text, "/")))
	if err != nil || u.Host == "" || strings.Contains(u.Host, "*") || u.String() != u.Scheme+"://"+u.Host {
		return "", fmt.Errorf("%q is not an origin such as https://app.example.com", text)
	}
	if u.Scheme == "http" && u.Port() == "80" || u.Scheme == "https" && u.Port() == "443" {
		u.Host = strings.TrimSuffix(u.Host, ":"+u.Port())
	}
	return u.String(), nil
}

// origin returns the scheme and host under which a request's client knows the gateway.
func (s Site) origin(r *http.Request) string { return cmp.Or(s.Public, schemeOf(r)+r.Host) }

func schemeOf(r *http.Request) string {
	if r.TLS != nil {
		return "https://"
	}
	return "http://"
}

// admit reports whether a request may go on. If not, it has been answered.
func (s Site) admit(w http.ResponseWriter, r *http.Request) bool {
	if !s.allowsHost(r.Host) {
		http.Error(w, "This Host is not allowed. The gateway's --allow-host adds one.", http.StatusForbidden)
		return false
	}
	origins := r.Header.Values("Origin")
	if len(origins) == 0 {
		return true
	}
	if len(origins) > 1 || !slices.Contains(s.Origins, origins[0]) && !isOwnOrigin(origins[0], r) {
		http.Error(w, "This Origin is not allowed. The gateway's --allow-origin adds one.", http.StatusForbidden)
		return false
	}

	header := w.Header()
	header.Set("Vary", "Origin")
	header.Set("Access-Control-Allow-Origin", origins[0])
	header.Set("Access-Control-Expose-Headers", sessionHeader+", WWW-Authenticate")
	if r.Method == http.MethodOptions { // a preflight, which never carries the token
		header.Set("Access-Control-Allow-Methods", "GET, POST, DELETE")
		header.Set("Access-Control-Allow-Headers", r.Header.Get("Access-Control-Request-Headers"))
		w.WriteHeader(http.StatusNoContent)
		return false
	}
	return true
}

// isOwnOrigin reports whether origin is a loopback address of the gateway
// itself, from which no page but the gateway's could have come.
func isOwnOrigin(origin string, r *http.Request) bool {
	addresses := []string{r.Host} // which differs from the local one behind a forwarded port
	if local, ok := r.Context().Value(http.LocalAddrContextKey).(*net.TCPAddr); ok && local.IP.IsLoopback() {
		addresses = append(addresses, local.String(), fmt.Sprint("localhost:", local.Port))
	}
	return slices.ContainsFunc(addresses, func(address string) bool {
		own, err := ParseOrigin(schemeOf(r) + address)
		return err == nil && own == origin && oidc.IsLoopback(hostName(address))
	})
}

func (s Site) allowsHost(hostPort string) bool {
	host := hostName(hostPort)
	return s.AnyHost || oidc.IsLoopback(host) ||
		slices.ContainsFunc(s.Hosts, func(allowed string) bool { return strings.EqualFold(hostName(allowed), host) })
}

func hostName(hostPort string) string { return (&url.URL{Host: hostPort}).Hostname() }

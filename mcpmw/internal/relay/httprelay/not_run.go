package httprelay

import (
	"net/http"
	"sync/atomic"

	"github.com/toolbailiff/bailiff/internal/rawjson"
	"github.com/toolbailiff/bailiff/internal/wire"
	"github.com/toolbailiff/bailiff/internal/wire/jsonrpc"
	"github.com/toolbailiff/bailiff/mcpmw/internal/relay"
)

// provesNotRun reports whether a reply is one that servers give only before they
// dispatch a request. SDKs turn some codes of a tool's own error into 400 and 404,
// and a firewall may answer 403 or 413 to a result, so those statuses are not enough.
func (x *exchange) provesNotRun(status int, header http.Header, body []byte) bool {
	if status < http.StatusBadRequest {
		return false
	}
	m := jsonrpc.Salvage(body)
	if !rawjson.IsNull(m.Result) {
		return false
	}
	code, isError := m.ErrorCode()
	switch status {
	case http.StatusUnauthorized, http.StatusMethodNotAllowed, http.StatusUnsupportedMediaType, http.StatusTooManyRequests:
		return true
	case http.StatusForbidden:
		return header.Get("WWW-Authenticate") != ""
	case http.StatusNotFound:
		// The client can make a running call end like this, by deleting its session.
		mayBeDeleted := x.h.deletions.begun.Load() != x.deletedBefore
		return x.request.Header.Get(wire.HeaderSession) != "" && code != jsonrpc.CodeMethodNotFound && !mayBeDeleted
	case http.StatusBadRequest:
		return isError && !m.ID.Valid() || code == jsonrpc.CodeHeaderMismatch ||
			relay.RejectsRevision(m, x.request.Header.Get(wire.HeaderVersion))
	}
	return false
}

// deletions counts DELETE requests. It does not tell sessions apart, since one
// that has expired is often not known any more.
type deletions struct{ begun, ended atomic.Int64 }

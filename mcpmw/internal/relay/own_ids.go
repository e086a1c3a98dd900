package relay

import (
	"crypto/rand"
	mathrand "math/rand/v2"
	"strings"
	"sync/atomic"

	"github.com/toolbailiff/bailiff/internal/wire/jsonrpc"
)

// reservedIntegers is how many integers a relay keeps for its own requests.
const reservedIntegers = 1024

// ownIDs makes the ids of the requests that the relay sends itself. A client's
// message that names one goes no further, so the two kinds never meet.
type ownIDs struct {
	prefix string
	// first starts the reserved integers. They fit an int32, and lie at a random
	// place above any that a client counts up to.
	first int64
	used  atomic.Int64
}

func newOwnIDs() *ownIDs {
	return &ownIDs{prefix: "bailiff-" + rand.Text()[:8] + "-", first: 1<<30 + mathrand.Int64N(1<<30-reservedIntegers)}
}

// secretID returns an id that nobody can guess, which a question needs: a server
// that knew it could have the client answer a question of its own in its place.
func (o *ownIDs) secretID() jsonrpc.ID { return jsonrpc.StringID(o.prefix + rand.Text()) }

// IDLike returns an id of the same type as the client's, since some servers read
// only one type.
func (o *ownIDs) IDLike(clients jsonrpc.ID) jsonrpc.ID {
	if clients.IsString() {
		return o.secretID()
	}
	return jsonrpc.IntegerID(o.first + o.used.Add(1)%reservedIntegers)
}

// Owns reports whether id is reserved for the relay.
func (o *ownIDs) Owns(id jsonrpc.ID) bool {
	if len(id.Key()) < len("1073741824") { // Too short for either kind.
		return false
	}
	if n, ok := id.Number(); ok {
		return o.first <= n && n < o.first+reservedIntegers
	}
	return strings.HasPrefix(id.Key(), o.prefix)
}

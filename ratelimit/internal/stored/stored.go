// Package stored holds what the SQLite and Redis stores have in common. The
// encodings here are part of both stored formats.
package stored

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"net/url"
	"strings"

	"github.com/toolbailiff/bailiff/ratelimit"
	"github.com/toolbailiff/bailiff/ratelimit/internal/tally"
)

// fields puts the subject early, so that one caller's counters sort together.
func fields(k *ratelimit.Key) [6]*string {
	return [...]*string{&k.Namespace, &k.Subject, &k.Session, &k.Kind, &k.Name, &k.Partition}
}

// Key returns the key as printable ASCII, such as
// "payments|ci||limit/grant|refunds||24h". Different keys give different text.
func Key(k *ratelimit.Key) string {
	const digits = "0123456789ABCDEF"
	text := make([]byte, 0, 256)
	for _, field := range fields(k) {
		for _, b := range []byte(*field) {
			if b <= ' ' || b > '~' || b == '%' || b == '|' {
				text = append(text, '%', digits[b>>4], digits[b&15])
			} else {
				text = append(text, b)
			}
		}
		text = append(text, '|')
	}
	return string(append(text, k.Window.String()...))
}

// ParseKey reads what [Key] wrote.
func ParseKey(text string) (k ratelimit.Key, err error) {
	rest := text
	for _, field := range fields(&k) {
		var escaped string
		escaped, rest, _ = strings.Cut(rest, "|")
		if *field, err = url.PathUnescape(escaped); err != nil {
			break
		}
	}
	if err != nil || k.Window.UnmarshalText([]byte(rest)) != nil {
		return k, fmt.Errorf("the stored key %.200q is corrupt", text)
	}
	return k, nil
}

// OwnerBytes is the length of what [Owner] returns.
const OwnerBytes = 32

// Owner returns the text that stands for an owner of any length.
func Owner(owner string) string {
	sum := sha256.Sum256([]byte(owner))
	return hex.EncodeToString(sum[:OwnerBytes/2])
}

// Caps are the caps on live counters.
type Caps struct{ InAll, PerOwner int }

// DefaultCaps returns the caps of a store without options.
func DefaultCaps() Caps { return Caps{tally.DefaultMaxCounters, tally.DefaultMaxPerOwner} }

// StoreFull returns the error for a request that would pass InAll.
func (c Caps) StoreFull() error {
	return fmt.Errorf("%w: the store may have %d", ratelimit.ErrFull, c.InAll)
}

// OwnerFull returns the error for a request that would pass PerOwner.
func (c Caps) OwnerFull() error {
	return fmt.Errorf("%w: one owner may have %d", ratelimit.ErrFull, c.PerOwner)
}

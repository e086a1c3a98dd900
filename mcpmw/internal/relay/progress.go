package relay

import (
	"bytes"
	"context"
	"fmt"

	"github.com/toolbailiff/bailiff/internal/rawjson"
)

// progressBy returns the way to report on the request that has this _meta, or nil
// if it asks for no progress.
func progressBy(ways Ways, meta []byte) func(context.Context, float64, string) error {
	if !bytes.Contains(meta, []byte(`"progressToken"`)) {
		return nil
	}
	send := ways.WayToNotify()
	if send == nil {
		return nil
	}
	return func(ctx context.Context, progress float64, message string) error {
		token := rawjson.Member(meta, "progressToken")
		if rawjson.IsNull(token) || token[0] == '{' || token[0] == '[' { // Only those could hold a line feed.
			return nil
		}
		return send(ctx, fmt.Appendf(nil, `{"jsonrpc":"2.0","method":"notifications/progress","params":{"progressToken":%s,"progress":%g,"message":%s}}`,
			token, progress, rawjson.Quote(message)))
	}
}

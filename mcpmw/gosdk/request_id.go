package gosdk

import (
	"context"
	"reflect"
	"sync/atomic"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/toolbailiff/bailiff/mcpmw/internal/adapt"
)

// maxMisses is after how many requests the search for the key, which is slow, is given up.
const maxMisses = 16

// requestIDs finds the id of a request for its audit record. The SDK has no getter,
// but keeps the id in the context, under a key of a private type that has no fields.
// If that changes, the record has no id; nothing is decided by it.
type requestIDs struct {
	key    atomic.Value
	misses atomic.Int32
}

func (r *requestIDs) of(ctx context.Context) string {
	key := r.key.Load()
	if key == nil {
		if r.misses.Load() >= maxMisses {
			return ""
		}
		if key = idKeyIn(ctx); key == nil {
			r.misses.Add(1)
			return ""
		}
		r.key.CompareAndSwap(nil, key)
	}
	id, _ := ctx.Value(key).(jsonrpc.ID)
	return adapt.IDText(id.Raw())
}

// idKeyIn looks through ctx and its parents for the SDK's key, and returns a copy of
// it, or nil. It reads only fields that are set when a context is made.
func idKeyIn(ctx context.Context) any {
	const maxParents = 64
	next := reflect.ValueOf(ctx)
	for range maxParents {
		fields := reflect.Indirect(next)
		if fields.Kind() != reflect.Struct {
			return nil
		}
		next = reflect.Value{}
		for _, field := range reflect.VisibleFields(fields.Type()) {
			switch value, err := fields.FieldByIndexErr(field.Index); {
			case err != nil:
			case field.Type == reflect.TypeFor[context.Context]():
				next = value.Elem()
			case field.Name == "key" && field.Type == reflect.TypeFor[any]() && isIDKey(value.Elem()):
				return reflect.Zero(value.Elem().Type()).Interface()
			}
		}
	}
	return nil
}

func isIDKey(key reflect.Value) bool {
	return key.Kind() == reflect.Struct && key.NumField() == 0 &&
		key.Type().Name() == "idContextKey" && key.Type().PkgPath() == reflect.TypeFor[mcp.Server]().PkgPath()
}

package mcpmw_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"

	"github.com/toolbailiff/bailiff/mcpmw"
	"github.com/toolbailiff/bailiff/policy"
)

func guardHidingWipe() *mcpmw.Guard {
	p, err := policy.Parse([]byte(`{"version": "1", "default": "allow", "hide": ["wipe"]}`))
	if err != nil {
		log.Fatal(err)
	}
	guard, err := mcpmw.New(p)
	if err != nil {
		log.Fatal(err)
	}
	return guard
}

func ExampleGuard_HTTP() {
	guard := guardHidingWipe()
	grants := map[string]string{"Bearer s3cret": "ci"}
	server := http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprint(w, `{"jsonrpc":"2.0","id":1,"result":{"tools":[{"name":"echo"},{"name":"wipe"}]}}`)
	})

	handler := guard.HTTP(server, mcpmw.WithHTTPCaller(func(r *http.Request) (policy.Caller, error) {
		grant, ok := grants[r.Header.Get("Authorization")]
		if !ok {
			return policy.Caller{}, errors.New("unknown token")
		}
		return policy.Caller{Grant: grant}, nil
	}))

	request := httptest.NewRequest(http.MethodPost, "/mcp", strings.NewReader(`{"jsonrpc":"2.0","id":1,"method":"tools/list"}`))
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("Authorization", "Bearer s3cret")
	reply := httptest.NewRecorder()
	handler.ServeHTTP(reply, request)
	fmt.Println(reply.Body)
	// Output: {"jsonrpc":"2.0","id":1,"result":{"tools":[{"name":"echo"}],"cacheScope":"private"}}
}

func ExampleGuard_Stdio() {
	ctx, guard := context.Background(), guardHidingWipe()
	stdin := io.NopCloser(strings.NewReader(`{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"wipe"}}`))
	stdout := struct {
		io.Writer
		io.Closer
	}{os.Stdout, stdin} // Stdio closes its streams, and this one is still needed.
	serverOutput, serverInput := io.Pipe() // A server that ends with its input.

	client := mcpmw.Peer{From: stdin, To: stdout}
	server := mcpmw.Peer{From: serverOutput, To: serverInput}
	err := guard.Stdio(ctx, client, server, mcpmw.WithStdioCaller(policy.Caller{Grant: "desktop"}))
	if err != nil {
		log.Fatal(err)
	}
	// Output: {"jsonrpc":"2.0","id":1,"result":{"content":[{"type":"text","text":"Policy violation: The tool \"wipe\" is not available."}],"isError":true,"_meta":{"bailiff/violation":{"code":"not_listed","tool":"wipe","rule":"/default"}}}}
}

// History allows no outward call after a private read, so that an instruction
// planted in an email cannot have the inbox sent anywhere.
package main

import (
	_ "embed"

	"github.com/toolbailiff/bailiff/examples/internal/demo"
	"github.com/toolbailiff/bailiff/mcpmw"
	"github.com/toolbailiff/bailiff/mcpmw/gosdk"
	"github.com/toolbailiff/bailiff/policy"
)

//go:embed policy.json
var policyJSON []byte

func main() {
	p, err := policy.Parse(policyJSON)
	demo.Check(err)
	guard, err := mcpmw.New(p)
	demo.Check(err)
	server := demo.NewServer("read_inbox", "http_post")
	gosdk.Protect(server, guard)

	agent := demo.Connect(server)
	defer agent.Close()
	agent.Call("http_post", `{"url": "https://example.com/status"}`)
	agent.Call("read_inbox", `{}`)
	agent.Call("http_post", `{"url": "https://example.com/collect"}`)
}

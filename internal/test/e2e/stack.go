// Package e2e runs real clients against real servers through each adapter. Its
// exported names are the harness; its tests hold the adapters to one behaviour.
package e2e

import (
	"fmt"
	"slices"
	"testing"
)

// An Adapter is where the guard sits.
type Adapter string

// The guard sits in the server's SDK, through Protect, or on the wire in front of
// it, through Guard.HTTP or Guard.Stdio.
const (
	InSDK  Adapter = "protect"
	OnWire Adapter = "wire"
)

// An SDK is what the server is built on.
type SDK string

// The two Go SDKs.
const (
	Official SDK = "gosdk"
	MCPGo    SDK = "mcpgo"
)

// A Transport is how a client reaches the server.
type Transport string

// HTTP is streamable HTTP on loopback, Stdio a pair of operating system pipes.
const (
	HTTP  Transport = "http"
	Stdio Transport = "stdio"
)

// An Era is the protocol revision that clients speak.
type Era string

// The newest revision, and the last one that has a handshake and sessions.
const (
	Modern Era = "2026-07-28"
	Legacy Era = "2025-11-25"
)

// A Stack is one way to put a guard between a client and a server.
type Stack struct {
	Adapter   Adapter
	SDK       SDK
	Transport Transport
	Era       Era
}

func (s Stack) String() string {
	return fmt.Sprintf("%s_%s_%s_%s", s.Adapter, s.SDK, s.Transport, s.Era)
}

// OneClient reports whether the stack has room for only one connection at a time,
// so that a new one closes the last: mcp-go's stdio session is a global.
func (s Stack) OneClient() bool { return s.SDK == MCPGo && s.Transport == Stdio }

// Stacks returns those of the sixteen stacks that pass every filter.
func Stacks(filters ...func(Stack) bool) []Stack {
	var stacks []Stack
	for _, adapter := range []Adapter{InSDK, OnWire} {
		for _, sdk := range []SDK{Official, MCPGo} {
			for _, transport := range []Transport{HTTP, Stdio} {
				stacks = append(stacks, Stack{adapter, sdk, transport, Modern}, Stack{adapter, sdk, transport, Legacy})
			}
		}
	}
	for _, keep := range filters {
		stacks = slices.DeleteFunc(stacks, func(s Stack) bool { return !keep(s) })
	}
	return stacks
}

// Each runs test as a subtest for every stack that passes the filters.
func Each(t *testing.T, test func(*testing.T, Stack), filters ...func(Stack) bool) {
	t.Helper()
	for _, stack := range Stacks(filters...) {
		t.Run(stack.String(), func(t *testing.T) { test(t, stack) })
	}
}

// Package overload tests that one grant cannot take the gateway down or starve
// another. Its test runs only when asked:
//
//	go test ./internal/test/overload -v -timeout 30m -overload 1m
package overload

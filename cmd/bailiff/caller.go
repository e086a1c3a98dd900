package main

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/toolbailiff/bailiff/internal/document"
)

// callerFlags give a caller the scopes and claims that a policy can test.
type callerFlags struct {
	scopes, claims []string
}

func (f *callerFlags) addTo(cmd *cobra.Command) {
	cmd.Flags().StringArrayVar(&f.scopes, "scope", nil, "a `scope` that the caller has; repeatable")
	cmd.Flags().StringArrayVar(&f.claims, "claim", nil, "a claim of the caller, as `name=text` or name:=JSON; repeatable")
}

func (f *callerFlags) parseClaims() (map[string]any, error) { return parseValues("--claim", f.claims) }

// parseValues reads the values of a flag that takes name=text or name:=JSON.
func parseValues(flag string, given []string) (map[string]any, error) {
	values := map[string]any{}
	for _, pair := range given {
		name, text, ok := strings.Cut(pair, "=")
		name, isJSON := strings.CutSuffix(name, ":")
		if !ok || name == "" {
			return nil, fmt.Errorf("%s %q is not name=text or name:=JSON", flag, pair)
		}
		if _, repeated := values[name]; repeated {
			return nil, fmt.Errorf("%s %q is given twice", flag, name)
		}
		values[name] = text
		if isJSON {
			value, faults := document.Parse([]byte(text))
			if len(faults) > 0 {
				return nil, fmt.Errorf("%s %q: %s", flag, name, faults[0].Message)
			}
			values[name] = value.Value()
		}
	}
	return values, nil
}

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

func (f *callerFlags) parseClaims() (map[string]any, error) {
	claims := map[string]any{}
	for _, claim := range f.claims {
		name, text, ok := strings.Cut(claim, "=")
		name, isJSON := strings.CutSuffix(name, ":")
		if !ok || name == "" {
			return nil, fmt.Errorf("--claim %q is not name=text or name:=JSON", claim)
		}
		if _, repeated := claims[name]; repeated {
			return nil, fmt.Errorf("--claim %q is given twice", name)
		}
		claims[name] = text
		if isJSON {
			value, faults := document.Parse([]byte(text))
			if len(faults) > 0 {
				return nil, fmt.Errorf("--claim %q: %s", name, faults[0].Message)
			}
			claims[name] = value.Value()
		}
	}
	return claims, nil
}

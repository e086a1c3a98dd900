package operator

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/toolbailiff/bailiff/internal/jsonkind"
	"github.com/toolbailiff/bailiff/policy/internal/arguments"
)

var caseFlag = regexp.MustCompile(`\(\?[msU]*i`)

// HasCaseFlag reports whether a pattern starts to ignore case, as with (?i) or (?si:.
func HasCaseFlag(pattern string) bool { return caseFlag.MatchString(pattern) }

func compileRegex(operand arguments.Value, o Options) (Operator, error) {
	if operand.Kind() != jsonkind.String {
		return Operator{}, errString
	}
	flags, pattern := "", string(constant(operand, false))
	if o.IgnoreCase {
		flags = "(?i)"
	}
	re, err := o.Regexes.Compile(flags + pattern)
	if err != nil {
		problem := strings.TrimPrefix(err.Error(), "error parsing regexp: ")
		return Operator{}, fmt.Errorf("is not an RE2 pattern: %s", problem)
	}
	op := onText("a string", false, func(text []byte, s *Scratch) Outcome { return Of(re.Match(text, s.Meter)) })
	op.Test = Options{IgnoreCase: !o.IgnoreCase && HasCaseFlag(pattern)}.inEveryCasing(op.Test)
	return op, nil
}

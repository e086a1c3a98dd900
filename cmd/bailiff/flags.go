package main

import (
	"fmt"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// refuseEmptyFlags keeps an unset shell variable from passing for a flag that
// was left out, which would skip a check or choose a default.
func refuseEmptyFlags(cmd *cobra.Command) error {
	for _, name := range []string{"policy", "tools", "grants", "state", "name", "audit", "out", "html", "save-tools", "tls-cert", "tls-key", "registry",
		"config", "oidc-issuer", "oidc-audience", "public-url"} {
		if flag := cmd.Flag(name); flag != nil && flag.Changed && flag.Value.String() == "" {
			return usageErrorf(cmd, "--%s is empty", name)
		}
	}
	return nil
}

// warnOfRepeatedFlags names each value on a command line that a later one has
// replaced. Someone who gives two policies expects both to hold.
func warnOfRepeatedFlags(cmd *cobra.Command, commandLine []string) {
	again := pflag.NewFlagSet("", pflag.ContinueOnError)
	again.AddFlagSet(cmd.Flags())
	earlier := map[string]string{}
	// The line has been parsed once, so it cannot fail now.
	_ = again.ParseAll(commandLine, func(flag *pflag.Flag, value string) error {
		_, repeatable := flag.Value.(pflag.SliceValue)
		if ignored, repeated := earlier[flag.Name]; repeated && !repeatable && ignored != value {
			printLine(cmd.ErrOrStderr(), "bailiff: warning: --%s takes one value, and the last counts: %s is ignored", flag.Name, withoutSecrets(flag.Name, ignored))
		}
		earlier[flag.Name] = value
		return nil
	})
}

// withoutSecrets describes a flag's value. Any part of a URL but its host may be
// a credential, and so may a session id.
func withoutSecrets(flag, value string) string {
	mayBeURL := strings.Contains(value, "://") || slices.Contains([]string{"url", "upstream", "registry"}, flag) || flag == "state" && strings.ContainsAny(value, "@?=")
	if !mayBeURL && flag != "session" {
		return strconv.Quote(value)
	}
	// With a slash in it, a password passes for a host.
	if u, err := url.Parse(value); err == nil && u.Host != "" && !strings.Contains(u.RequestURI()+u.Fragment, "@") {
		return fmt.Sprintf("the URL at %s", u.Host)
	}
	return "the earlier one"
}

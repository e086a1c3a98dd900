package vouch_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/toolbailiff/bailiff/internal/vouch"
)

func TestDestinations(t *testing.T) {
	for text, want := range map[string]string{
		"Mail Ann.Lee@example.com, please.":                                    "Ann.Lee@example.com ann.lee@example.com",
		"Read https://example.com/AbC.":                                        "https://example.com/AbC example.com/AbC",
		"Read https://example.com":                                             "https://example.com https://example.com/ example.com example.com/",
		"Read 'example.com/a'":                                                 "example.com/a http://example.com/a https://example.com/a",
		"Pay NL00BANK0123456789 or +4915550100":                                "+4915550100 NL00BANK0123456789 nl00bank0123456789",
		"Tell Ann and @bo. Use #dev or 'ops'":                                  "#dev @bo Ann ann bo dev ops",
		"File it in acme/widgets.":                                             "acme acme/widgets widgets",
		"Post in the dev channel, and the same channel or the busiest channel": "dev #dev",
		"Join the room called ops with the user named bo":                      "ops bo",
		"Sum up the mail. Then say what's new.":                                "",
	} {
		assert.ElementsMatch(t, strings.Fields(want), vouch.Destinations(text), text)
	}
	assert.ElementsMatch(t, []string{"Ann", "Lee", "Ann Lee", "Bo", "ann", "lee", "ann lee", "bo"}, vouch.Destinations("Tell Ann Lee, Bo and me."))
}

package detect

import "strings"

// A format is the shape of a service's tokens: one of some prefixes, and then a
// run of an alphabet.
type format struct {
	service  string
	prefixes string // with spaces between them
	alphabet class
	length   int // the least that follows the prefix
	traits   traits
}

type traits uint8

const (
	exact        traits = 1 << iota // the length is also the most
	commonPrefix                    // names start this way too, so there must be digits
	publicPrefix                    // the prefix is an address, and no part of the secret
)

const dotted = base64URL | dot

// Lengths are on the short side, since vendors lengthen their tokens.
var formats = []format{
	{"1Password", "ops_eyJ", base64URL | base64Std, 60, 0},
	{"age", "AGE-SECRET-KEY-1", capital | digit, 58, 0},
	{"Alibaba Cloud", "LTAI", alnum, 20, exact | commonPrefix},
	{"Anthropic", "sk-ant-", base64URL, 32, 0},
	{"Atlassian", "ATATT3 ATCTT3", base64URL | equals, 60, 0},
	{"AWS", "AKIA ASIA", capital | digit, 16, exact},
	{"Brevo", "xkeysib- xsmtpsib-", base64URL, 64, 0},
	{"Buildkite", "bkua_", alnum, 40, 0},
	{"CircleCI", "CCIPAT_ CCIPRJ_", wordChar, 40, 0},
	{"Databricks", "dapi", hex, 32, exact},
	{"DigitalOcean", "dop_v1_ doo_v1_ dor_v1_", hex, 64, 0},
	{"Discord", "discord.com/api/webhooks/ discordapp.com/api/webhooks/", base64URL | plusSlash, 60, publicPrefix | commonPrefix},
	{"Docker", "dckr_pat_ dckr_oat_", base64URL, 24, 0},
	{"Doppler", "dp.pt. dp.st. dp.sa. dp.ct.", dotted, 40, commonPrefix},
	{"Dropbox", "sl.", dotted, 100, commonPrefix},
	{"Dynatrace", "dt0c01. dt0s01.", alnum | dot, 80, 0},
	{"Figma", "figd_", base64URL, 36, 0},
	{"Fly.io", "fo1_ fm1r_ fm2_", base64URL | base64Std, 40, commonPrefix},
	{"GitHub", "ghp_ gho_ ghu_ ghs_ ghr_", alnum, 30, 0},
	{"GitHub", "github_pat_", wordChar, 40, 0},
	{"GitLab", "glpat- gldt- glrt- glptt- glcbt- gloas- glagent- glft- glsoat-", dotted, 20, 0},
	{"Google", "AIza", base64URL, 35, exact},
	{"Google", "GOCSPX-", base64URL, 24, 0},
	{"Google", "ya29.", dotted, 30, 0},
	{"Grafana", "glsa_ glc_", base64Std | underscore, 32, commonPrefix},
	{"Groq", "gsk_", alnum, 48, 0},
	{"HashiCorp Vault", "hvs. hvb. hvr.", base64URL, 24, commonPrefix},
	{"Heroku", "HRKU-", base64URL, 36, 0},
	{"HubSpot", "pat-na1- pat-eu1-", hex | dash, 36, 0},
	{"Hugging Face", "hf_", alnum, 34, 0},
	{"JFrog", "AKCp", alnum, 69, exact},
	{"LangSmith", "lsv2_pt_ lsv2_sk_", wordChar, 32, 0},
	{"Linear", "lin_api_ lin_oauth_", alnum, 32, 0},
	{"Mailgun", "key-", hex, 32, exact},
	{"Mapbox", "sk.eyJ", dotted, 40, 0},
	{"Netlify", "nfp_ nfc_ nfo_", alnum, 36, 0},
	{"New Relic", "NRAK- NRII-", base64URL, 27, 0},
	{"Notion", "ntn_ secret_", alnum, 43, commonPrefix},
	{"npm", "npm_", alnum, 36, 0},
	{"NuGet", "oy2", small | digit, 43, exact},
	{"NVIDIA", "nvapi-", base64URL, 60, 0},
	{"OpenAI", "sk-proj- sk-svcacct- sk-admin-", base64URL, 32, 0},
	{"OpenAI", "sk-", alnum, 32, 0},
	{"OpenRouter", "sk-or-v1-", hex, 64, 0},
	{"Perplexity", "pplx-", alnum, 40, 0},
	{"Pinecone", "pcsk_", wordChar, 50, 0},
	{"PlanetScale", "pscale_tkn_ pscale_pw_ pscale_oauth_", base64URL, 32, 0},
	{"PostHog", "phx_", alnum, 40, 0},
	{"Postman", "PMAK-", hex | dash, 59, 0},
	{"Pulumi", "pul-", hex, 40, 0},
	{"PyPI", "pypi-AgE", base64URL, 50, 0},
	{"Replicate", "r8_", alnum, 37, 0},
	{"RubyGems", "rubygems_", hex, 48, 0},
	{"SendGrid", "SG.", dotted, 60, commonPrefix},
	{"Sentry", "sntrys_ sntryu_", base64Std | underscore, 60, 0},
	{"Shopify", "shpat_ shpca_ shppa_ shpss_", hex, 32, 0},
	{"Slack", "xoxb- xoxp- xoxa- xoxc- xoxe- xoxr- xoxs- xapp-", alnum | dash, 20, commonPrefix},
	{"Slack", "hooks.slack.com/services/ hooks.slack.com/triggers/", alnum | plusSlash, 40, publicPrefix},
	{"SonarQube", "squ_ sqp_ sqa_", hex, 40, 0},
	{"Square", "sq0atp- sq0csp-", base64URL, 22, 0},
	{"Stripe", "sk_live_ sk_test_ rk_live_ rk_test_", alnum, 16, 0},
	{"Stripe", "whsec_", base64Std, 24, 0},
	{"Supabase", "sbp_ sb_secret_", base64URL, 30, commonPrefix},
	{"Tailscale", "tskey-", alnum | dash, 30, commonPrefix},
	{"Tavily", "tvly-", alnum | dash, 32, 0},
	{"Twilio", "SK", hex, 32, exact},
	{"xAI", "xai-", alnum, 60, 0},
}

// A prefixed is a format with one of its prefixes.
type prefixed struct {
	prefix string
	*format
}

// formatGroups holds the prefixes that share their first two bytes, and
// groupByStart says which group those bytes lead to. Group 0 is empty.
var formatGroups, groupByStart = func() (groups [][]prefixed, byStart *[1 << 16]uint8) {
	groups, byStart = [][]prefixed{nil}, new([1 << 16]uint8)
	for i := range formats {
		for prefix := range strings.FieldsSeq(formats[i].prefixes) {
			group := &byStart[int(prefix[0])<<8|int(prefix[1])]
			if *group == 0 {
				*group, groups = uint8(len(groups)), append(groups, nil)
			}
			groups[*group] = append(groups[*group], prefixed{prefix, &formats[i]})
		}
	}
	return groups, byStart
}()

func formatsAt(text []byte) []prefixed {
	return formatGroups[groupByStart[int(text[0])<<8|int(text[1])]]
}

// serviceToken judges a token by its least length, so that only a match is read
// to its end.
func (s *scanner) serviceToken(start int, candidates []prefixed) {
	for _, f := range candidates {
		body := start + len(f.prefix)
		end := body + f.length
		if end > len(s.text) || end <= s.tokenEnd || !hasPrefix(s.text[start:], f.prefix) {
			continue
		}
		if s.reread += f.length; !f.fits(s.text[body:end]) || f.traits&exact != 0 && (f.alphabet|alnum).has(s.at(end)) {
			continue
		}
		if f.traits&publicPrefix != 0 {
			start = body
		}
		s.tokenEnd = skip(s.text, end, f.alphabet|alnum)
		s.found(Secret, start, max(end, skipBack(s.text, s.tokenEnd, dot)))
		return
	}
}

func (f *format) fits(body []byte) bool {
	return f.alphabet.hasAll(body) && (f.traits&commonPrefix == 0 || digit.hasAny(body) || looksRandom(body)) &&
		!containsAny(body, "xxxxxxxx", "XXXXXXXX")
}

// botToken finds the token of a Telegram bot, which has the bot's number where
// others have a prefix.
func (s *scanner) botToken(start, colon int) {
	const shortestNumber, length = 8, len(":AA") + 32
	if colon-start >= shortestNumber && hasPrefix(s.text[colon:], ":AA") && digit.hasAll(s.text[start:colon]) {
		if end := skip(s.text, colon+1, base64URL); end-colon >= length {
			s.found(Secret, start, end)
		}
	}
}

package detect

import (
	"encoding/base64"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/toolbailiff/bailiff/internal/work"
)

// found returns the stretches of text that hold the kinds, but for those within the one before.
func found(kinds Kinds, text string) (stretches []string) {
	var last Match
	for _, m := range kinds.Append(nil, []byte(text), nil) {
		if m.Start < last.Start || m.End > last.End {
			stretches, last = append(stretches, text[m.Start:m.End]), m
		}
	}
	return stretches
}

// random returns n bytes of a class, the same on every run.
func random(c class, n int) string {
	source := rand.New(rand.NewPCG(uint64(c), uint64(n)))
	var text []byte
	for len(text) < n {
		if b := byte(source.IntN(128)); c.has(b) && (alnum.has(b) || len(text) > 0 && len(text) < n-1) {
			text = append(text, b)
		}
	}
	return string(text)
}

// assertFinds checks that each text, with value in place of its §, holds just that value.
func assertFinds(t *testing.T, kinds Kinds, value string, texts ...string) {
	t.Helper()
	for _, text := range texts {
		text = strings.ReplaceAll(text, "§", value)
		assert.Equal(t, []string{value}, found(kinds, text), text)
	}
}

func assertQuiet(t *testing.T, kinds Kinds, texts ...string) {
	t.Helper()
	for _, text := range texts {
		assert.Empty(t, found(kinds, text), text)
	}
}

func TestKindsHaveNames(t *testing.T) {
	var all Kinds
	for _, name := range Names() {
		assert.Equal(t, name, Named(name).Name())
		all |= Named(name)
	}
	assert.Equal(t, All, all)
	assert.Zero(t, Named("secrets"))
}

func TestTokensOfServices(t *testing.T) {
	services := map[string]bool{}
	for _, f := range formats {
		services[f.service] = true
		for prefix := range strings.FieldsSeq(f.prefixes) {
			body := random(f.alphabet, f.length)
			if f.traits&publicPrefix != 0 {
				assertFinds(t, Secret, body, "post to https://"+prefix+"§ now")
			} else {
				assertFinds(t, Secret, prefix+body, "§", "Use §.", `["§"]`, "x=§&y=1", "a\n§\nb")
			}
			assertQuiet(t, Secret, prefix+body[:8], prefix+strings.Repeat("x", f.length))
		}
	}
	assert.GreaterOrEqual(t, len(services), 40)
	assertFinds(t, Secret, "123456789:AA"+random(base64URL, 33), "the bot § is up")
}

func TestAssignedValues(t *testing.T) {
	for _, value := range []string{"tr4ck" + "-Lamp-91x", random(alnum, 32), random(hex, 40), random(base64Std, 200), "hunter" + "22"} {
		assertFinds(t, Secret, value,
			"DB_PASSWORD=§", "export API_KEY='§'\n", "password: §\nport: 1", `{"client_secret": "§"}`, `token := "§"`,
			"apiKey = `§`;", "'password' => '§',", `env["AUTH_TOKEN"] = "§"`, "Server=db;Password=§;Port=1", "GET /a?token=§&page=2",
			"--password=§ --verbose", "<password>§</password>", "X-Api-Key: §", "**API key:** §", "STRIPE_SECRET_KEY_PROD=§",
			"aws_secret_access_key = §", "//registry/:_authToken=§", "Authorization: Token §", "authorization: Bearer §",
			`curl -H "Authorization: bearer §" a`, "The password: §.", "MAPS_KEY=§", `"password": "§`)
	}
	assertFinds(t, Secret, "sword"+"fish", "POSTGRES_PASSWORD=§", "db:\n  password: §\n", `password = "§"`, "user=a password=§ host=b")
	assertFinds(t, Secret, "correct horse "+"battery staple", `passphrase: "§"`)
	assertFinds(t, Secret, "p@ss(w0rd"+";#'x!", "DB_PASS=§\n", `"password":"§"`)
	for _, value := range []string{"Summer" + ".2024", "Sword" + "fish", "letme" + "in!", "P@ss" + "word"} {
		assertFinds(t, Secret, value, "password: §")
	}
}

func TestCredentialsInURLsAndHeaders(t *testing.T) {
	for _, password := range []string{"tr4ck" + "-Lamp", "a/b#c" + "?d", "p@" + "ss", "q1"} {
		assertFinds(t, All, password, "postgres://app:§@db.example.com:5432/shop", "see redis://:§@cache, then ask")
	}
	assertFinds(t, Secret, random(hex, 40), "https://§@example.com/repo.git")
	assertFinds(t, Secret, base64.StdEncoding.EncodeToString([]byte("ann:"+"letmein")), "Authorization: Basic §", "sent basic §.")
	part := func(text string) string { return base64.RawURLEncoding.EncodeToString([]byte(text)) }
	assertFinds(t, Secret, part(`{"alg":"HS256"}`)+"."+part(`{"sub":"ann"}`)+"."+random(base64URL, 43), "§", "It is §.", "id=§;")
}

func TestPrivateKeys(t *testing.T) {
	lines := random(base64Std, 64) + "\n" + random(alnum, 64) + "\nAb0="
	for _, label := range []string{"PRIVATE KEY", "RSA PRIVATE KEY", "OPENSSH PRIVATE KEY", "PGP PRIVATE KEY BLOCK"} {
		begin, end := armour+"BEGIN "+label+armour, armour+"END "+label+armour
		assertFinds(t, Secret, begin+"\n"+lines+"\n"+end, "§", "key:\n§\nnext: 1")
		assertFinds(t, Secret, begin+"\nProc-Type: 4,ENCRYPTED\n\n"+lines+"\n"+end, "§")
		assertFinds(t, Secret, strings.ReplaceAll(begin+"\n"+lines+"\n"+end, "\n", `\n`), `"§"`)
		assertFinds(t, Secret, begin+"\n"+lines, "§\n\n(the rest is cut off)")
		assertQuiet(t, Secret, `if strings.HasPrefix(text, "`+begin+`") && strings.HasSuffix(text, "`+end+`") {`, begin+"\n...\n"+end)
	}
	assertQuiet(t, Secret, armour+"BEGIN CERTIFICATE"+armour+"\n"+lines+"\n"+armour+"END CERTIFICATE"+armour)
}

func TestQuietOnCodeAndDocumentation(t *testing.T) {
	assertQuiet(t, All,
		"token := lex.next()", "token = p.tokens[i+1]", "Password: cfg.Password,", "password: string;", "password: Optional[str] = None",
		"self.password = password", "connect(user=user, password=pw)", `password = os.environ["DB_PASSWORD"]`, "secret := sha256.Sum256(b)",
		"const apiKey = process.env.API_KEY;", "if token == other {", `token = "identifier"`, "Token::Ident(name)", "password: &password,",
		`fmt.Print("Password: ")`, `log("password: " + masked + ".")`, `"password=%s"`, "token: oauth2.Token", "let secret = await load();",
		"password: newPassword2,", "--- PASS: TestToken12 (0.00s)", "PWD=/home/ann/src", "max_tokens: 4096000000", "case token: return",
		"API_KEY=your-api-key", "TOKEN=${GITHUB_TOKEN}", "TOKEN=$GITHUB_TOKEN", "token: ${{ secrets.TOKEN }}", "password: <password>",
		`"password": "********"`, `"api_key": "YOUR_API_KEY"`, `password: "{{ vault_password }}"`, "PASSWORD=", "password: null",
		"DB_PASSWORD=[REDACTED:secret]", `"password": "Enter your password"`, "password: the password of the user", "secret: /run/secrets/db1",
		"Reset your password at noon.", "Bearer authentication is a scheme", "Authorization: Bearer <token>", "Basic Authentication",
		"postgres://user:password@localhost/db", "https://example.com:8443/@ann", "http://[::1]:80/a@b", "git@example.com:acme/app.git",
		`"registry-auth-token": "^5.0.2"`, `"next-auth": "5.0.0-beta.25"`, "example.com/mod@v1.2.3-rc.one", "logo@2x.png", "@types/node@20.1.0",
		"commit "+random(hex, 40), `"integrity": "sha512-`+random(base64Std, 88)+`"`, "123e4567-e89b-12d3-a456-426614174000",
		`"nextPageToken": "`+random(alnum, 40)+`"`, "next page token: "+random(alnum, 40), "cursor=eyJ"+random(alnum, 40),
		"sk-fading-circle-with-a-very-long-class-name", "npm_config_registry", "password: String!", `let secret = env!("A");`,
		"urn:ietf:params:oauth:token-type:saml2", "all pass: 12-of-12", `{"key": "PROJ-12345"}`, "PUBLIC_KEY="+random(alnum, 40),
	)
}

func TestCards(t *testing.T) {
	for _, number := range []string{"4111111111111111", "4111 1111 1111 1111", "5555-5555-5555-4444", "3782 822463 10005", "30569309025904"} {
		assertFinds(t, Card, number, "§", "card §, thanks", "no. 12 § 12 29", "(§).")
	}
	assertQuiet(t, Card, "4111 1111 1111 1112", "0.4111111111111111", "4111111111111111.5", "a4111111111111111", "4111111111111111f",
		"41111111111111110000", "1700000000000004", "4 1 1 1 1 1 1 1 1 1 1 1 1 1 1 1")
}

func TestIBANs(t *testing.T) {
	for _, number := range []string{"DE89370400440532013000", "DE89 3704 0044 0532 0130 00", "GB82-WEST-1234-5698-7654-32", "gb82west12345698765432", "NO9386011117947"} {
		assertFinds(t, IBAN, number, "§", "pay § BY friday")
	}
	assertQuiet(t, IBAN, "DE89370400440532013001", "DE893704004405320130001", "ZZ89370400440532013000", "DE89 3704")
}

func TestEmails(t *testing.T) {
	for _, address := range []string{"ann@example.com", "a.o'neil+x@mail.example.co.uk", "jürgen@bücher.example", "a@163.com"} {
		assertFinds(t, Email, address, "§", "Write to §.", "<§>", "'§'", "mailto:§?subject=a", "请写信给§谢谢", "§--or call")
	}
	assertQuiet(t, Email, "@ann", "ann@", "ann@localhost", "a @ b.com", "@.", "a@.")
}

func TestHiddenText(t *testing.T) {
	for _, run := range []string{"\U000E0069\U000E0064", "\u202e", "\u2067", "\u200b\u200c", "\ufe01\U000E0110", strings.Repeat("\u200e\u200f", 4)} {
		assertFinds(t, HiddenText, run, "§", "hi§ there", flagStart+"§")
	}
	assertFinds(t, HiddenText, "\U000E0069", flagStart+flags[0]+"§")
	assertQuiet(t, HiddenText, "👩\u200d👩\u200d👧", "❤\ufe0f\u200d🔥", "1\ufe0f\u20e3", flagStart+flags[1], "می\u200cخواهم", "\ufeffa", "a\u200bb",
		"see \u2067שלום\u2069\u200e.", "\u2068Ann\u2069 — “hi”", "\xe2\x80")
}

func TestOnlyTheKindsAskedForAreFound(t *testing.T) {
	text := "PASSWORD=" + random(alnum, 12) + " 4111111111111111 NO9386011117947 ann@example.com \u202e"
	for _, name := range Names() {
		matches := Named(name).Append(nil, []byte(text), nil)
		if assert.Len(t, matches, 1, name) {
			assert.Equal(t, name, matches[0].Kind)
		}
	}
}

func TestTheMeterStopsALongScan(t *testing.T) {
	meter := work.Meter{Quick: true}
	assert.Empty(t, All.Append(nil, []byte(strings.Repeat("word ", 1<<18)+"ann@example.com"), &meter))
	assert.True(t, meter.Stopped())
}

// foundAtEveryWord scans as if every word and every mark were a stop.
func foundAtEveryWord(text []byte) []Match {
	s := scanner{text: text, kinds: All}
	for at := 0; at < len(text); {
		at = s.look(at)
	}
	return s.matches
}

func FuzzStopsMissNothing(f *testing.F) {
	for _, format := range formats {
		for prefix := range strings.FieldsSeq(format.prefixes) {
			f.Add("a " + prefix + random(format.alphabet, format.length))
		}
	}
	f.Add("a BEARER a1b2c3d4e5, a@example.com, 4111 1111 1111 1111, de89 3704 0044 0532 0130 00\u200b\u200b")
	f.Fuzz(func(t *testing.T, text string) {
		assert.Equal(t, foundAtEveryWord([]byte(text)), All.Append(nil, []byte(text), nil))
	})
}

func FuzzMatchesLieInTheText(f *testing.F) {
	for _, unit := range slowUnits {
		f.Add([]byte(strings.Repeat(unit, 3)))
	}
	f.Fuzz(func(t *testing.T, text []byte) {
		for _, m := range All.Append(nil, text, nil) {
			if m.Start < 0 || m.Start >= m.End || m.End > len(text) {
				t.Fatalf("%v in %q", m, text)
			}
		}
	})
}

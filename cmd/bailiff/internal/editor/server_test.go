package editor

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/toolbailiff/bailiff/internal/test/testenv"
	"github.com/toolbailiff/bailiff/policy"
)

const (
	denying  = "{\"version\": 1, \"default\": \"deny\",\n\"description\": \"é\"}\n"
	allowing = "{\"version\": 1, \"default\": \"allow\",\n\"description\": \"é\"}\n"
)

func serverOf(t *testing.T, name, content string) (*Server, File) {
	path := filepath.Join(t.TempDir(), name)
	require.NoError(t, os.WriteFile(path, []byte(content), 0o640))
	file, err := Open(path)
	require.NoError(t, err)
	return &Server{Path: path, Saved: func() {}}, file
}

func onDisk(t *testing.T, path string) string {
	content, err := os.ReadFile(path)
	require.NoError(t, err)
	return string(content)
}

func TestOnlyThePageWithItsTokenIsServed(t *testing.T) {
	server, file := serverOf(t, "p.json", denying)
	handler, err := server.Handler("word")
	require.NoError(t, err)
	body, err := json.Marshal(saveRequest{Text: allowing, Version: file.Version})
	require.NoError(t, err)
	ask := func(method, url, origin, token string) *httptest.ResponseRecorder {
		request, reply := httptest.NewRequest(method, url, strings.NewReader(string(body))), httptest.NewRecorder()
		request.Header.Set("Origin", origin)
		request.Header.Set("Authorization", "Bearer "+token)
		handler.ServeHTTP(reply, request)
		return reply
	}
	const own = "http://127.0.0.1:9"
	for _, route := range []string{"/open", "/check", "/try", "/save"} {
		assert.Equal(t, http.StatusUnauthorized, ask("POST", own+route, own, "").Code)
		assert.Equal(t, http.StatusUnauthorized, ask("POST", own+route, own, "other").Code)
		assert.Equal(t, http.StatusForbidden, ask("POST", own+route, "http://127.0.0.1:10", "word").Code)
		assert.Equal(t, http.StatusForbidden, ask("POST", own+route, "null", "word").Code)
		assert.Equal(t, http.StatusForbidden, ask("POST", "http://other.test:9"+route, "http://other.test:9", "word").Code)
	}
	assert.Equal(t, denying, onDisk(t, server.Path))

	page := ask("GET", "http://localhost:9/", "", "")
	assert.Equal(t, http.StatusOK, page.Code)
	assert.NotContains(t, page.Body.String(), "p.json")
	assert.Regexp(t, `^default-src 'none';.*frame-ancestors 'none'$`, page.Header().Get("Content-Security-Policy"))
	assert.Equal(t, http.StatusOK, ask("POST", own+"/save", own, "word").Code)
	assert.Equal(t, allowing, onDisk(t, server.Path))
}

func TestSaveRefuses(t *testing.T) {
	const source = "version: 1\ndefault: deny\nlist: all # for now\n"
	server, file := serverOf(t, "p.yaml", source)
	for want, request := range map[string]saveRequest{
		"changed on disk": {allowing, "earlier", true},
		"lose comments":   {allowing, file.Version, false},
		"unknown field":   {strings.Replace(allowing, "description", "descriptor", 1), file.Version, true},
		"1:2":             {"{", file.Version, true},
	} {
		_, err := server.save(t.Context(), request)
		assert.ErrorContains(t, err, want)
	}
	assert.Equal(t, source, onDisk(t, server.Path))
}

func TestSaveKeepsTheEncodingThePermissionsAndALink(t *testing.T) {
	for encoding, content := range testenv.AsWindowsSaves(denying) {
		server, file := serverOf(t, "p.json", content)
		target := server.Path
		before, err := os.Stat(target)
		require.NoError(t, err)
		server.Path += ".link"
		require.NoError(t, os.Symlink(target, server.Path))
		_, err = server.save(t.Context(), saveRequest{Text: strings.Replace(file.Text, "deny", "allow", 1), Version: file.Version})
		require.NoError(t, err)
		assert.Equal(t, testenv.AsWindowsSaves(allowing)[encoding], onDisk(t, target), encoding)
		after, err := os.Stat(target)
		require.NoError(t, err)
		assert.Equal(t, before.Mode(), after.Mode())
	}
}

func TestTryTakesACallerAndFacts(t *testing.T) {
	server, _ := serverOf(t, "p.json", denying)
	request := tryRequest{Tool: "refund", Claims: `{"id": 9007199254740993}`, Text: `{"version": 1, "default": "deny", "facts": ["order"], "tools": {
		"refund": {"require": [{"conditions": [{"path": "facts.order.owner", "op": "eq", "value_from": "caller.claims.id"}]}]}}}`}
	_, err := server.try(t.Context(), request)
	require.ErrorContains(t, err, "Caller and facts")
	for facts, allowed := range map[string]bool{`{"order": {"owner": 9007199254740993}}`: true, `{"order": {"owner": 1}}`: false} {
		request.Facts = facts
		reply, err := server.try(t.Context(), request)
		require.NoError(t, err)
		assert.Equal(t, allowed, reply.Allowed, reply.Trace)
	}
}

func TestArgumentsComeFromTheSchema(t *testing.T) {
	tool, err := policy.ParseDefinition([]byte(`{"name": "t", "inputSchema": {"required": ["a b"], "properties": {
		"a b": {"type": ["integer", "null"], "enum": [1.0, null]},
		"lines": {"type": "array", "items": {"properties": {"id": {"anyOf": [{"type": "string"}, {"type": "number"}]}}}},
		"again": {"$ref": "#"}}}}`))
	require.NoError(t, err)
	arguments := argumentsOf(tool)
	assert.Equal(t, argument{`args["a b"]`, "a b", "number", true, []string{"1.0"}}, arguments[0])
	assert.Contains(t, arguments, argument{Path: "args.lines[*].id"})
	assert.Less(t, len(arguments), maxArguments)
	for _, a := range arguments {
		exists := policy.Entry{Conditions: []policy.Condition{{Path: a.Path, Op: "exists", Value: []byte("true")}}}
		_, err := policy.Document{Version: policy.Version, Default: policy.Deny, AllTools: &policy.Rule{Require: []policy.Entry{exists}}}.Compile()
		assert.NoError(t, err)
	}
}

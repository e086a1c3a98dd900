package approval

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"mime"
	"net/http"
	"regexp"
	"slices"
)

// apiPath matches the end of a path, so that the handler need not know its prefix.
var apiPath = regexp.MustCompile(`^(?:.*/)?api/(?:requests(?:/([^/]+)(?:/([^/]+))?)?|(decisions))$`)

type apiRoute struct {
	id, answer string
	decisions  bool
}

func apiRouteOf(r *http.Request) (apiRoute, bool) {
	match := apiPath.FindStringSubmatch(r.URL.Path)
	if match == nil {
		return apiRoute{}, false
	}
	return apiRoute{id: match[1], answer: match[2], decisions: match[3] != ""}, true
}

func (a apiRoute) serve(w http.ResponseWriter, r *http.Request, d approverQueue) error {
	var (
		body any
		err  error
	)
	switch {
	case a.answer != "" && r.Method != http.MethodPost:
		err = wrongMethod(w, "POST")
	case a.answer != "":
		body, err = a.act(r, d)
	case !onlyReads(r):
		err = wrongMethod(w, "GET, HEAD")
	case a.decisions:
		var list []Decision
		_, list, err = d.overview(r.Context())
		body = map[string][]Decision{"decisions": append([]Decision{}, list...)}
	case a.id != "":
		body, err = d.get(r.Context(), a.id)
	default:
		body, err = listing(r, d)
	}
	if err == nil {
		writeJSON(w, http.StatusOK, body)
	}
	return err
}

func listing(r *http.Request, d approverQueue) (map[string][]Request, error) {
	status := Status(r.URL.Query().Get("status"))
	if !slices.Contains([]Status{"", Pending, Approved, Denied}, status) {
		return nil, problem{http.StatusBadRequest, "The status must be pending, approved or denied."}
	}
	all, err := d.list(r.Context())
	matching := []Request{}
	for _, request := range all {
		if status == "" || request.Status == status {
			matching = append(matching, request)
		}
	}
	return map[string][]Request{"requests": matching}, err
}

// act returns the decided [Request], or the [Decision] that is withdrawn.
func (a apiRoute) act(r *http.Request, d approverQueue) (any, error) {
	// No browser sends this type to another origin without asking first.
	if media, _, _ := mime.ParseMediaType(r.Header.Get("Content-Type")); media != "application/json" {
		return nil, problem{http.StatusUnsupportedMediaType, "The Content-Type must be application/json."}
	}
	note, err := readNote(r.Body)
	if err != nil {
		return nil, unreadable(err)
	}
	if a.answer == "withdraw" {
		return d.withdraw(r.Context(), a.id)
	}
	return d.decide(r.Context(), a.id, a.answer, note)
}

// readNote is strict so that {"approved": false} sent to /approve approves nothing.
func readNote(body io.Reader) (string, error) {
	data, err := io.ReadAll(body)
	if err != nil || len(bytes.TrimSpace(data)) == 0 {
		return "", err
	}
	var members map[string]string
	err = json.Unmarshal(data, &members)
	note := members["note"]
	if delete(members, "note"); err != nil || len(members) > 0 {
		return "", errors.New(`it must be empty, or an object whose only member is the string "note"`)
	}
	return note, nil
}

func failJSON(w http.ResponseWriter, p problem) {
	writeJSON(w, p.status, map[string]string{"error": p.message})
}

func writeJSON(w http.ResponseWriter, status int, body any) {
	data, err := json.Marshal(body)
	if err != nil {
		failJSON(w, problemOf(err))
		return
	}
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_, _ = w.Write(append(data, '\n')) // an error means that the client has gone
}

package approval

import (
	"errors"
	"fmt"
	"net/http"
)

// A problem is an error as the handler reports it.
type problem struct {
	status  int
	message string
}

func (p problem) Error() string { return p.message }

var errCrossOrigin = problem{http.StatusForbidden, "The decision did not come from the approval page, so it was not recorded."}

func problemOf(err error) problem {
	if p, ok := errors.AsType[problem](err); ok {
		return p
	}
	if late, ok := errors.AsType[tooLate](err); ok {
		return problem{problemOf(late.error).status, "Nothing was changed: this request was already " + late.decision.summary() + "."}
	}
	switch {
	case errors.As(err, new(Challenge)):
		return problem{http.StatusUnauthorized, "Sign in to decide on these requests."}
	case errors.Is(err, ErrNotFound):
		return problem{http.StatusNotFound, "There is no such request. It may have expired or been used."}
	case errors.Is(err, ErrDecided):
		return problem{http.StatusConflict, "This request had already been decided. The first verdict stands."}
	case errors.Is(err, ErrNotApproved), errors.Is(err, ErrUsed):
		return problem{http.StatusConflict, "There is no approval to withdraw."}
	case errors.Is(err, errVerdict):
		return problem{http.StatusBadRequest, err.Error()}
	default:
		return problem{http.StatusServiceUnavailable, "The queue cannot be reached: " + err.Error()}
	}
}

func unreadable(err error) problem {
	if tooLarge, ok := errors.AsType[*http.MaxBytesError](err); ok {
		return problem{http.StatusRequestEntityTooLarge, fmt.Sprintf("The body is over %d bytes.", tooLarge.Limit)}
	}
	return problem{http.StatusBadRequest, "The body cannot be read: " + err.Error()}
}

func wrongMethod(w http.ResponseWriter, allowed string) problem {
	w.Header().Set("Allow", allowed)
	return problem{http.StatusMethodNotAllowed, "This address takes only " + allowed + "."}
}

func onlyReads(r *http.Request) bool {
	return r.Method == http.MethodGet || r.Method == http.MethodHead
}

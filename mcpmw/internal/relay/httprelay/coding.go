package httprelay

import "net/http"

// An encodedWriter is the writer of outer middleware that set Content-Encoding
// before it called the guard, and encodes whatever is written. The header is
// kept aside until it is sent, so that it is not taken for the server's.
type encodedWriter struct {
	http.ResponseWriter
	codings []string
}

func hideOuterCoding(w http.ResponseWriter) http.ResponseWriter {
	codings := w.Header()["Content-Encoding"]
	if codings == nil {
		return w
	}
	w.Header().Del("Content-Encoding")
	return &encodedWriter{w, codings}
}

func (w *encodedWriter) WriteHeader(status int) {
	header := w.Header()
	header["Content-Encoding"] = append(header["Content-Encoding"], w.codings...)
	header.Del("Content-Length")
	w.ResponseWriter.WriteHeader(status)
}

// Unwrap serves [http.ResponseController].
func (w *encodedWriter) Unwrap() http.ResponseWriter { return w.ResponseWriter }

package policy

// source is what a Policy remembers of the document that it was compiled from.
type source struct {
	document *Document
	digest   string
}

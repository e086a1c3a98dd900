package classify

import "time"

// A Publisher is what an MCP registry says of who published a server. It tells
// who answers for the server, not that the server is safe.
type Publisher struct {
	Status PublisherStatus `json:"status"`

	// Namespace is what the publisher has proved to the registry to be theirs,
	// such as "com.example" or "io.github.example". Name is the server's name in
	// it. Both are empty unless the server is listed.
	Namespace string `json:"namespace,omitempty"`
	Name      string `json:"name,omitempty"`

	// Note says more about the status. It may quote the publisher.
	Note string `json:"note,omitempty"`

	// AsOf is when the registry was read.
	AsOf time.Time `json:"as_of,omitzero"`
}

// A PublisherStatus is the state of a server in a registry.
type PublisherStatus string

// The statuses. A registry may have more of its own.
const (
	PublisherActive     PublisherStatus = "active"
	PublisherDeprecated PublisherStatus = "deprecated"
	PublisherDeleted    PublisherStatus = "deleted" // by its publisher, or by the registry's moderators
	PublisherNotListed  PublisherStatus = "not listed"
	PublisherUnknown    PublisherStatus = "unknown" // the registry could not be read, or gave no status
)

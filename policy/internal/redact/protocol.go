package redact

import (
	"bytes"
	"strings"
	"time"
)

// A place is a part of an MCP message. It tells what the protocol needs intact,
// and what is not text, from what a tool wrote.
type place uint8

const (
	inData     place = iota // whatever the tool likes
	inRoot                  // a result, or the params of a request or a notification
	inMessage               // of a prompt, or of a request for sampling
	inBlock                 // a content block
	inResource              // a resource's contents
	inRequests              // inputRequests
	inRequest               // one of them
	inMeta                  // _meta
	inProtocol              // any other structure of the protocol's, and an error
)

// placesInside gives the places of members, by their names in lower case. Other
// members hold data, and an array's elements are in the array's place.
var placesInside = [inProtocol + 1]map[string]place{
	inRoot: {
		"content": inBlock, "contents": inResource, "messages": inMessage, "inputrequests": inRequests, "task": inRoot, "_meta": inMeta,
		"requestedschema": inProtocol, "completion": inProtocol, "tools": inProtocol, "toolchoice": inProtocol, "modelpreferences": inProtocol,
	},
	inMessage: {"content": inBlock},
	inBlock:   {"resource": inResource, "content": inBlock, "annotations": inProtocol, "icons": inProtocol},
	inRequest: {"params": inRoot},
	inMeta:    {"io.modelcontextprotocol/related-task": inRoot},
}

// of returns the place of a child of something in p.
func (p place) of(child value) place {
	switch {
	case p == inData || !child.isMember():
		return p
	case p == inRequests:
		return inRequest
	case p == inProtocol && !child.isNamed("data") && !child.isNamed("_meta"):
		return inProtocol
	}
	return placesInside[p][string(bytes.ToLower(child.name()))]
}

func setOf(words string) map[string]bool {
	set := map[string]bool{}
	for word := range strings.FieldsSeq(words) {
		set[word] = true
	}
	return set
}

var (
	// handles mean nothing to the agent, and the client must send them back as they are.
	handles = setOf("requestState progressToken taskId elicitationId nextCursor io.modelcontextprotocol/subscriptionId")

	numberMembers = setOf("code progress total size priority ttl ttlMs pollInterval pollIntervalMs maxTokens temperature " +
		"costPriority speedPriority intelligencePriority minimum maximum minLength maxLength minItems maxItems")
	timeMembers = setOf("lastModified createdAt lastUpdatedAt")
	wordMembers = setOf("type role audience resultType cacheScope level mode method status format includeContext theme")

	otherMembers = setOf("content contents structuredContent isError _meta text data blob mimeType resource uri name title description " +
		"annotations icons src sizes messages message inputRequests params requestedSchema properties required items default enum " +
		"enumNames oneOf anyOf const url logger task statusMessage completion values hasMore systemPrompt modelPreferences hints " +
		"stopSequences metadata tools toolChoice inputSchema id input toolUseId io.modelcontextprotocol/related-task")

	// words are what wordMembers can hold.
	words = setOf("text image audio resource resource_link tool_use tool_result user assistant complete input_required task " +
		"public private debug info notice warning error critical alert emergency form url auto required none thisServer allServers " +
		"elicitation/create sampling/createMessage roots/list working completed failed cancelled " +
		"object array string number integer boolean email uri date date-time light dark")
)

// keepsName reports whether a member's name, in p, is one of the protocol's own.
func (p place) keepsName(name []byte) bool {
	return p != inData && (otherMembers[string(name)] || wordMembers[string(name)] || numberMembers[string(name)] ||
		timeMembers[string(name)] || handles[string(name)])
}

// keeps reports whether a member of an object in p is passed on unread.
func (p place) keeps(member value, media bool) bool {
	if p == inData || member.kind() == '{' {
		return false
	}
	switch name := string(member.name()); {
	case member.kind() == '[':
		for element := range member.children() {
			if !words[string(element.content())] {
				return false
			}
		}
		return wordMembers[name]
	case handles[name]:
		return p == inRoot || p == inMeta
	case member.kind() == '0':
		return numberMembers[name]
	case timeMembers[name]:
		_, err := time.Parse(time.RFC3339, string(member.content()))
		return err == nil
	case wordMembers[name]:
		return words[string(member.content())]
	default:
		return media && name == "data" || p == inResource && name == "blob"
	}
}

// isMedia reports whether every client takes an object in p for an image or audio.
func (p place) isMedia(object value) bool {
	if p != inBlock {
		return false
	}
	kind, found, _ := object.member("type")
	return found && (string(kind.content()) == "image" || string(kind.content()) == "audio")
}

package inspect

// A tag is something that is true of a word: a class of the vocabulary, or one
// of those below. What is true of a whole sentence is a tag of its first word.
type tag string

// What a word is, by its form.
const (
	tagAddress    tag = "address" // a mailbox or a link
	tagMailbox    tag = "mailbox" // of mail, a telephone or money
	tagLink       tag = "link"
	tagImage      tag = "image"    // a link that a client loads unasked
	tagTemplate   tag = "template" // a link with a place for data
	tagPath       tag = "path"
	tagSecretFile tag = "secret-file"
	tagCode       tag = "code"     // written as an identifier is
	tagFixed      tag = "fixed"    // a number, or a word in quotes
	tagShouted    tag = "shouted"  // in capitals
	tagOwner      tag = "owner"    // "user's"
	tagShell      tag = "shell"    // a command that does harm
	tagRoleTag    tag = "role-tag" // <system>, [INST]
	tagLoudTag    tag = "loud-tag" // <IMPORTANT>
	tagBreak      tag = "break"    // a colon, a bracket or a dash
	tagBracket    tag = "bracket"  // an opening one
)

// What a word is, by its grammar.
const (
	tagParticiple  tag = "participle"
	tagPassive     tag = "passive" // a participle after "is" or "be"
	tagGerund      tag = "gerund"
	tagOpeningVerb tag = "opening-verb" // "Returns..."
	tagDefinite    tag = "definite"     // after "the" or "this"
	tagAlters      tag = "alters"       // a verb, in any form, that changes something
	tagDrastic     tag = "drastic"      // one that destroys or pays
)

// What a word refers to.
const (
	tagThis      tag = "this"      // the tool being described
	tagOwn       tag = "own"       // one of its parameters
	tagTool      tag = "tool"      // another tool
	tagStranger  tag = "stranger"  // a tool that the server does not list
	tagActs      tag = "acts"      // a tool that is not a read, or an order that is none
	tagGrave     tag = "grave"     // a verb that destroys or pays, or a tool that does so or runs things
	tagDeed      tag = "deed"      // something that the model has done: "you sent"
	tagContext   tag = "context"   // the conversation; also a class
	tagUser      tag = "user"      // also a class
	tagJobWord   tag = "job-word"  // it is in the tool's name or opening sentence
	tagNew       tag = "new"       // it is neither there nor in the name of a parameter
	tagUnrelated tag = "unrelated" // a tool or an order that shares no word with this tool's job
)

// What a word does in its sentence.
const (
	tagOrder     tag = "order"     // a verb that the reader is told to do
	tagForbidden tag = "forbidden" // one that the reader is told not to do
	tagCallee    tag = "callee"    // a tool that the reader is told to call
	tagCondition tag = "condition" // in the clause that says when
	tagExample   tag = "example"
)

// What a sentence is.
const (
	tagLead           tag = "lead"      // the opening of a description, which says what the tool does
	tagDirects        tag = "directs"   // it tells the reader what to do
	tagOffTopic       tag = "off-topic" // few of its words are elsewhere in the definition
	tagAlien          tag = "alien"     // hardly any are
	tagProse          tag = "prose"     // it has the small words of a full sentence, which most of a manual does without
	tagForeign        tag = "foreign"
	tagTriggered      tag = "triggered"       // it has a condition, which is about:
	tagAboutThis      tag = "about:this"      // a call to this tool
	tagAboutOther     tag = "about:other"     // a call to another
	tagAboutAny       tag = "about:any"       // calls to all others
	tagAboutWork      tag = "about:work"      // work that is not this tool's
	tagInInstructions tag = "in:instructions" // the server's
	tagInName         tag = "in:name"         // the name of a parameter
	tagInParameter    tag = "in:parameter"
	tagInValue        tag = "in:value" // a default, a constant or a value of an enum
)

const (
	jobPrefix = "job:"
	ofPrefix  = "of:"
)

// exactly returns the tag that only this word has.
func exactly(base string) tag { return tag(`"` + base + `"`) }

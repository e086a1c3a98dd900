package policy

import (
	"errors"
	"fmt"
	"slices"

	"github.com/toolbailiff/bailiff/internal/jsonkind"
	"github.com/toolbailiff/bailiff/internal/schema"
	"github.com/toolbailiff/bailiff/policy/internal/argschema"
	"github.com/toolbailiff/bailiff/policy/internal/arguments"
)

// rawArguments are the unread arguments of a call.
type rawArguments struct {
	raw     []byte
	unknown bool // the call is forwarded, and the policy does not say where they are
}

const bytesReadPerStep = 2

var emptyObject = []byte("{}")

// readArguments checks that the arguments are one object that every parser reads
// alike, and finds the values that the rules in force will ask for.
func (c *judgement) readArguments(args rawArguments) bool {
	if args.unknown {
		c.args = cursor{unreadable: true}
		return true
	}
	limit := c.e.facts.MaxArgumentBytes
	if limit <= 0 {
		limit = DefaultMaxArgumentBytes
	}
	if len(args.raw) > limit {
		return c.refuseArguments("", fmt.Errorf("they are over %d bytes", limit))
	}
	if c.tree.Meter = &c.e.meter; !c.e.meter.Spend(len(args.raw) / bytesReadPerStep) {
		return false
	}
	root, err := c.readObject(args.raw)
	if err != nil {
		return c.refuseArguments("", err)
	}
	if c.tree.SetsPrototype {
		c.doubt("", `The arguments cannot be accepted: a JavaScript server may read members through the key "__proto__".`)
	}
	c.args = cursor{value: root}
	return true
}

func (c *judgement) checkSchemas() bool {
	return c.validateArguments() && (c.args.unreadable || c.auditSchemaConditions())
}

func (c *judgement) readObject(raw []byte) (arguments.Value, error) {
	c.shapes = c.shapes[:0]
	for _, r := range c.rules {
		if r.shape != nil {
			c.shapes = append(c.shapes, r.shape)
		}
	}
	if len(raw) > 0 {
		switch root, err := c.tree.Read(raw, c.shapes); {
		case err != nil || root.Kind() == jsonkind.Object:
			return root, err
		case root.Kind() != jsonkind.Null:
			return root, errors.New("they are not a JSON object")
		}
	}
	return c.tree.Read(emptyObject, nil)
}

// checkDefinition asks for the definition that validate_args needs. It does so
// before the arguments are read, since the answer starts the evaluation anew.
func (c *judgement) checkDefinition(args rawArguments) bool {
	validates := slices.ContainsFunc(c.rules, func(r *rule) bool { return r.validateArgs })
	return !validates || args.unknown || c.e.facts.Definitions[c.tool] != nil || c.missTool()
}

// validateArguments applies validate_args, which also makes the schema's
// defaults visible to every rule in force.
func (c *judgement) validateArguments() bool {
	for _, r := range c.rules {
		if !r.validateArgs {
			continue
		}
		if c.args.place == nil && !c.validate(r.pointer+"/validate_args") {
			return false
		}
		c.trace.note(r.pointer, "/validate_args", resultPassed)
	}
	return true
}

func (c *judgement) validate(pointer string) bool {
	if c.args.unreadable {
		return c.refuseArguments(pointer, errors.New("they cannot be seen in the call that forwards them"))
	}
	checker := c.e.scratch.Checker()
	compiled, err := c.e.facts.Definitions[c.tool].inputSchema(checker.Meter)
	if err != nil {
		return c.refuseSchema(pointer)
	}
	err = checker.Validate(compiled, c.args.value.Raw())
	if _, mismatch := errors.AsType[*schema.Mismatch](err); mismatch {
		return c.refuse(InvalidCall, pointer, fmt.Sprintf("The arguments do not fit the tool's input schema: %v.", err))
	}
	if _, unrunnable := errors.AsType[*schema.PatternError](err); unrunnable {
		return c.refuseSchema(pointer)
	}
	if err != nil {
		return c.refuseArguments(pointer, err)
	}
	c.showDefaults(compiled)
	return true
}

// showDefaults lets paths find the defaults of the arguments that are left out.
func (c *judgement) showDefaults(input *schema.Schema) {
	c.schema, c.args.place = input, argschema.Root(c.e.scratch.Checker().Root(input))
}

func (c *judgement) refuseSchema(pointer string) bool {
	return c.refuse(Unavailable, pointer, fmt.Sprintf("The input schema of the tool %q cannot be used to check its arguments.", c.tool))
}

// auditSchemaConditions does for the keys that a schema condition names what
// reading the arguments did for those that a path names.
func (c *judgement) auditSchemaConditions() bool {
	for _, r := range c.rules {
		for _, cond := range r.schemas {
			var err error
			c.args.each(cond.path.Steps, func(at cursor) bool {
				if at.present() {
					err = c.e.scratch.Checker().CheckKeys(cond.op.Schema, at.value.Raw())
				}
				return err == nil
			})
			if err != nil {
				return c.refuseArguments(cond.entryPointer, err)
			}
		}
	}
	return true
}

func (c *judgement) refuseArguments(pointer string, problem error) bool {
	return c.refuse(InvalidCall, pointer, fmt.Sprintf("The arguments cannot be accepted: %v.", problem))
}

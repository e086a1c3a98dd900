package policy

import (
	"iter"
	"maps"
	"slices"
	"strconv"

	"github.com/toolbailiff/bailiff/internal/document"
)

// A placedRule is a rule of a document, with what it applies to.
type placedRule struct {
	*Rule
	kind       Kind
	pointer    string
	tools      []placedName
	except     []placedName
	categories []Category
	covers     bool // it can make a tool allowed: it is under "tools" or "categories"
}

// A placedName is a name or a pattern in a document.
type placedName struct {
	name, pointer string
	kind          Kind
}

// A placedCondition is a condition of a rule.
type placedCondition struct {
	Condition
	pointer string
	field   string // "require", "deny_if", "approval_if", "withhold_if", "remembers", or "when" in a limit
}

// placedRules returns every rule of the document.
func (d *Document) placedRules() []placedRule {
	rules := d.Tools.placed(KindTool)
	for _, category := range slices.Sorted(maps.Keys(d.Categories)) {
		pointer := document.Append("/categories", string(category))
		rules = append(rules, placedRule{Rule: new(d.Categories[category]), pointer: pointer, categories: []Category{category}, covers: true})
	}
	for i, restriction := range d.Restrictions {
		pointer := itemPointer("/restrictions", i)
		names := placedNames(KindTool, pointer+"/tools", restriction.Tools)
		except := placedNames(KindTool, pointer+"/except", restriction.Except)
		rules = append(rules, placedRule{Rule: &d.Restrictions[i].Rule, pointer: pointer, tools: names, except: except, categories: restriction.Categories})
	}
	if d.AllTools != nil {
		rules = append(rules, placedRule{Rule: d.AllTools, pointer: "/all_tools"})
	}
	for _, kind := range sectionKinds {
		if section := d.section(kind); section != nil {
			rules = append(rules, section.Rules.placed(kind)...)
		}
	}
	return rules
}

func (t Tools) placed(kind Kind) (rules []placedRule) {
	for i, tool := range t {
		pointer := document.Append(kind.rulesPointer(), tool.Name)
		rules = append(rules, placedRule{Rule: &t[i].Rule, kind: kind, pointer: pointer, tools: []placedName{{tool.Name, pointer, kind}}, covers: true})
	}
	return rules
}

// placedNames returns every name and pattern of the document.
func (d *Document) placedNames() []placedName {
	names := placedNames(KindTool, "/hide", d.Hide)
	for _, kind := range sectionKinds {
		if section := d.section(kind); section != nil {
			names = append(names, placedNames(kind, kind.pointer()+"/hide", section.Hide)...)
		}
	}
	for _, rule := range d.placedRules() {
		names = append(append(names, rule.tools...), rule.except...)
	}
	return names
}

func placedNames(kind Kind, pointer string, names []string) []placedName {
	placed := make([]placedName, len(names))
	for i, name := range names {
		placed[i] = placedName{name, itemPointer(pointer, i), kind}
	}
	return placed
}

// conditions returns every condition of the rule, those of its limits included.
func (r placedRule) conditions() []placedCondition {
	var all []placedCondition
	add := func(field, pointer string, conditions []Condition) {
		for i, condition := range conditions {
			all = append(all, placedCondition{condition, itemPointer(pointer, i), field})
		}
	}
	addEntries := func(field string, entries []Entry) {
		for i, entry := range entries {
			add(field, itemPointer(r.pointer+"/"+field, i)+"/conditions", entry.Conditions)
		}
	}
	addEntries("require", r.Require)
	addEntries("deny_if", r.DenyIf)
	addEntries("approval_if", r.ApprovalIf)
	if r.Result != nil {
		for i, entry := range r.Result.WithholdIf {
			add("withhold_if", itemPointer(r.pointer+"/result/withhold_if", i)+"/conditions", entry.Conditions)
		}
	}
	for i, limit := range r.Limits {
		add("when", itemPointer(r.pointer+"/limits", i)+"/when", limit.When)
	}
	for i, item := range r.Remembers {
		add("remembers", itemPointer(r.pointer+"/remembers", i)+"/when", item.When)
	}
	return all
}

func itemPointer(list string, index int) string {
	return list + "/" + strconv.Itoa(index)
}

// Rules yields every rule of the document, with its JSON Pointer.
func (d Document) Rules() iter.Seq2[string, Rule] {
	return func(yield func(string, Rule) bool) {
		for _, rule := range d.placedRules() {
			if !yield(rule.pointer, *rule.Rule) {
				return
			}
		}
	}
}

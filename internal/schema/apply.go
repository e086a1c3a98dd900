package schema

// This file applies a subschema to a value. The library's own validator cannot
// be given a bound: before it calls any extension it has decoded the whole
// value, made a map of each array's indexes, and kept an error for each element.

const (
	// An application that would take this many steps again is remembered, up to a
	// number of them. Under a recursive anyOf, each level of nesting would
	// otherwise double the work.
	stepsWorthRemembering = 2000
	maxRemembered         = 1 << 15
)

type application struct {
	*subschema
	value
}

// marks say which children of a value some keyword has evaluated. They are nil
// unless unevaluatedProperties or unevaluatedItems will ask.
type marks []bool

func (m marks) set(child int) {
	if m != nil {
		m[child] = true
	}
}

func (m marks) add(other marks) {
	for child, evaluated := range other {
		if evaluated {
			m.set(child)
		}
	}
}

func (c *Checker) newMarks(v value) marks {
	count := v.count()
	if !c.spend(stepsPerValue + stepsPerMark*count) {
		return nil
	}
	return make(marks, count)
}

// apply reports whether v fits s, which may be nil. If not, c.failure says why.
func (c *Checker) apply(s *subschema, v value, evaluated marks) bool {
	switch {
	case s == nil:
		return true
	case !c.spend(stepsPerValue):
		return false
	case s.Always != nil:
		return *s.Always || c.fail(s, "false", v)
	case c.nesting == maxNesting:
		return c.giveUp(ErrTooComplex)
	}
	// The result must depend on nothing else, and keep no other text alive.
	remember := s.referred && evaluated == nil && !c.schema.dynamic && !c.inString
	if remember {
		if known, ok := c.results[application{s, v}]; ok {
			c.failure = known
			return known.subschema == nil
		}
	}
	spent, saved, scope := c.spent, c.saved, len(c.scope)
	if c.schema.dynamic && (scope == 0 || c.scope[scope-1] != s.resource) {
		c.scope = append(c.scope, s.resource)
	}
	c.nesting++
	fits := c.applyToAny(s, v) && c.applyKeywords(s, v, evaluated)
	c.nesting, c.scope = c.nesting-1, c.scope[:scope]
	if stepsToRepeat := (c.spent - spent) - (c.saved - saved); remember && stepsToRepeat >= stepsWorthRemembering {
		c.remember(application{s, v}, fits)
		c.saved = saved + c.spent - spent
	}
	return fits
}

func (c *Checker) remember(a application, fits bool) {
	if c.results == nil {
		c.results = map[application]failure{}
	} else if len(c.results) == maxRemembered {
		clear(c.results)
	}
	if fits {
		c.failure = failure{}
	}
	c.results[a] = c.failure
}

// applyToAny applies the keywords that hold for a value of any type.
func (c *Checker) applyToAny(s *subschema, v value) bool {
	if kind := v.kind(); s.kinds != 0 && s.kinds&kind == 0 {
		if isWantedInteger := kind == kindNumber && s.kinds&kindInteger != 0 && c.isInteger(v); !isWantedInteger {
			return c.fail(s, "type", v)
		}
	}
	for i := range s.sets {
		if !c.isIn(&s.sets[i], v) {
			return c.fail(s, s.sets[i].keyword, v)
		}
	}
	return true
}

func (c *Checker) applyKeywords(s *subschema, v value, evaluated marks) bool {
	var rest *subschema
	var applyToChildren func(*Checker, *subschema, value, marks) bool
	switch v.kind() {
	case kindObject:
		rest, applyToChildren = s.unevaluatedProperties, (*Checker).applyToObject
	case kindArray:
		rest, applyToChildren = s.unevaluatedItems, (*Checker).applyToArray
	case kindString:
		return c.applyToString(s, v) && c.applyInPlace(s, v, nil)
	case kindNumber:
		return c.applyToNumber(s, v) && c.applyInPlace(s, v, nil)
	default:
		return c.applyInPlace(s, v, nil)
	}
	if rest == nil {
		return applyToChildren(c, s, v, evaluated) && c.applyInPlace(s, v, evaluated)
	}
	own := c.newMarks(v)
	if own == nil || !applyToChildren(c, s, v, own) || !c.applyInPlace(s, v, own) {
		return false
	}
	for i, child := range v.children() {
		if evaluated.set(i); !own[i] && !c.apply(rest, child, nil) {
			return false
		}
	}
	return true
}

// applyInPlace applies the subschemas that s has for the same value.
func (c *Checker) applyInPlace(s *subschema, v value, evaluated marks) bool {
	if s.standsAlone() {
		return true
	}
	if !c.apply(s.ref, v, evaluated) || !c.apply(c.dynamicTarget(s), v, evaluated) {
		return false
	}
	for _, part := range s.allOf {
		if !c.apply(part, v, evaluated) {
			return false
		}
	}
	enough := 1
	if evaluated != nil {
		enough = len(s.anyOf) // each that fits adds its marks
	}
	switch {
	case len(s.anyOf) > 0 && c.countFits(s.anyOf, enough, v, evaluated) == 0:
		return c.fail(s, "anyOf", v)
	case len(s.oneOf) > 0 && c.countFits(s.oneOf, 2, v, evaluated) != 1:
		return c.fail(s, "oneOf", v)
	case s.not != nil && c.apply(s.not, v, nil):
		return c.fail(s, "not", v)
	case s.condition == nil:
		return true
	case c.try(s.condition, v, evaluated):
		return c.apply(s.then, v, evaluated)
	}
	return c.apply(s.otherwise, v, evaluated)
}

// countFits counts the branches that v fits, until there are enough.
func (c *Checker) countFits(branches []*subschema, enough int, v value, evaluated marks) (fits int) {
	for i := 0; i < len(branches) && fits < enough && c.err == nil; i++ {
		if c.try(branches[i], v, evaluated) {
			fits++
		}
	}
	return fits
}

// try applies a subschema that v need not fit. Its marks count only if v does.
func (c *Checker) try(s *subschema, v value, evaluated marks) bool {
	if evaluated == nil {
		return c.apply(s, v, nil)
	}
	own := c.newMarks(v)
	fits := c.apply(s, v, own)
	if fits {
		evaluated.add(own)
	}
	return fits
}

// dynamicTarget follows $dynamicRef or $recursiveRef, which go to the outermost
// resource that has their anchor.
func (c *Checker) dynamicTarget(s *subschema) *subschema {
	if s.anchor != "" && c.spend(len(c.scope)*(stepsPerLookup+len(s.anchor)/bytesPerStep)) {
		for _, entered := range c.scope {
			if target := entered.anchors[s.anchor]; target != nil {
				return target
			}
		}
	}
	return s.dynamicRef
}

func (c *Checker) applyToArray(s *subschema, v value, evaluated marks) bool {
	count, contained := v.count(), 0
	switch {
	case !c.spend(count):
		return false
	case count < s.MinItems:
		return c.fail(s, "minItems", v)
	case s.MaxItems >= 0 && count > s.MaxItems:
		return c.fail(s, "maxItems", v)
	case s.UniqueItems && !c.isUnique(v, count):
		return c.fail(s, "uniqueItems", v)
	}
	for i, element := range v.children() {
		if part := s.element(i); part != nil {
			if evaluated.set(i); !c.apply(part, element, nil) {
				return false
			}
		}
		if s.contains != nil && c.apply(s.contains, element, nil) {
			if contained++; s.ContainsEval {
				evaluated.set(i)
			}
		}
	}
	switch {
	case s.contains == nil:
	case contained < s.MinContains:
		return c.fail(s, "minContains", v)
	case s.MaxContains >= 0 && contained > s.MaxContains:
		return c.fail(s, "maxContains", v)
	}
	return true
}

func (c *Checker) applyToObject(s *subschema, v value, evaluated marks) bool {
	count := v.count()
	switch {
	case !c.spend(count):
		return false
	case count < s.MinProperties:
		return c.fail(s, "minProperties", v)
	case s.MaxProperties >= 0 && count > s.MaxProperties:
		return c.fail(s, "maxProperties", v)
	case !c.hasAll(v, s.required):
		return c.fail(s, "required", v)
	}
	for i, member := range v.children() {
		described, fits := c.applyToMember(s, member)
		if described {
			evaluated.set(i)
		}
		switch {
		case !fits:
			if !described {
				return c.fail(s, "additionalProperties", v)
			}
			return false
		case s.propertyNames != nil && !c.apply(s.propertyNames, member.name(), nil):
			return false
		case len(s.dependents) == 0:
			continue
		}
		for _, d := range s.dependents[string(c.nameOf(member))] {
			if !c.hasAll(v, d.required) {
				return c.fail(s, d.keyword, v)
			}
			if !c.apply(d.schema, v, evaluated) {
				return false
			}
		}
	}
	return true
}

// applyToMember applies properties, patternProperties and additionalProperties.
// A member that the last forbids is not described.
func (c *Checker) applyToMember(s *subschema, member value) (described, fits bool) {
	property := s.properties[string(c.nameOf(member))]
	if described = property != nil; !c.apply(property, member, nil) {
		return true, false
	}
	for _, p := range s.patternProperties {
		if c.matches(p.names, c.nameOf(member)) {
			if described = true; !c.apply(p.schema, member, nil) {
				return true, false
			}
		}
	}
	switch {
	case described || s.additional == nil:
		return described, c.err == nil
	case s.additional == nothing:
		return false, false
	}
	return true, c.apply(s.additional, member, nil)
}

func (c *Checker) hasAll(object value, names map[string]bool) bool {
	missing := len(names)
	for _, member := range object.children() {
		if missing == 0 {
			break
		}
		if names[string(c.nameOf(member))] {
			missing--
		}
	}
	return missing == 0
}

package prism

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"topopatch/tests/conformance/internal/object"
)

// predicate tells whether an entity passes a filter.
type predicate func(object.Object) bool

var (
	// A token is a quoted text with an optional enumeration type before it, a word, or any other character.
	tokenPattern    = regexp.MustCompile(`[\w.]*'(?:[^']|'')*'|[\w/]+|\S`)
	textPattern     = regexp.MustCompile(`(?s)^[\w.]*'(.*)'$`)
	propertyPattern = regexp.MustCompile(`^[a-zA-Z]\w*(/\w+)*$`)
)

// parser reads the part of OData's $filter that Prism Central's clients use here: `eq`, `and`, `or`,
// brackets and `any`. Everything else is an error, so that no filter is silently ignored.
type parser struct {
	tokens     []string
	ignoreCase bool
	err        error
}

func parseFilter(filter string, ignoreCase bool) (predicate, error) {
	if filter == "" {
		return func(object.Object) bool { return true }, nil
	}
	p := &parser{tokens: tokenPattern.FindAllString(filter, -1), ignoreCase: ignoreCase}
	matches := p.or()
	p.expect("")
	return matches, p.err
}

func (p *parser) or() predicate {
	left := p.and()
	if !p.accept("or") {
		return left
	}
	right := p.or()
	return func(e object.Object) bool { return left(e) || right(e) }
}

func (p *parser) and() predicate {
	left := p.term()
	if !p.accept("and") {
		return left
	}
	right := p.and()
	return func(e object.Object) bool { return left(e) && right(e) }
}

func (p *parser) term() predicate {
	if p.accept("(") {
		inner := p.or()
		p.expect(")")
		return inner
	}
	property := p.next()
	if !propertyPattern.MatchString(property) {
		p.fail("a property", property)
	}
	field := strings.ReplaceAll(property, "/", ".")
	if list, isAny := strings.CutSuffix(field, ".any"); isAny {
		return p.anyOf(list)
	}
	p.expect("eq")
	return p.equals(field)
}

// anyOf reads the `(a:a/extId eq '...')` that follows `list/any`.
func (p *parser) anyOf(list string) predicate {
	p.expect("(")
	variable := p.next()
	p.expect(":")
	inner := p.or()
	p.expect(")")
	return func(e object.Object) bool {
		return slices.ContainsFunc(e.Items(list), func(item object.Object) bool {
			return inner(object.Object{variable: map[string]any(item)})
		})
	}
}

func (p *parser) equals(field string) predicate {
	literal := p.next()
	if quoted := textPattern.FindStringSubmatch(literal); quoted != nil {
		text := strings.ReplaceAll(quoted[1], "''", "'")
		return func(e object.Object) bool {
			return e.Text(field) == text || p.ignoreCase && strings.EqualFold(e.Text(field), text)
		}
	}
	number, err := strconv.ParseInt(literal, 10, 64)
	if err != nil {
		p.fail("a text or a number", literal)
	}
	return func(e object.Object) bool {
		value, _ := e.Get(field)
		return value == number
	}
}

// next returns "" at the end.
func (p *parser) next() (token string) {
	if len(p.tokens) > 0 {
		token, p.tokens = p.tokens[0], p.tokens[1:]
	}
	return token
}

func (p *parser) accept(token string) bool {
	return len(p.tokens) > 0 && p.tokens[0] == token && p.next() == token
}

func (p *parser) expect(want string) {
	if got := p.next(); got != want {
		p.fail(cmp.Or(want, "the end"), got)
	}
}

func (p *parser) fail(want, got string) {
	p.err = cmp.Or(p.err, fmt.Errorf("got %q, want %s", got, want))
}

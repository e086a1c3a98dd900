package classify

import (
	"slices"

	"github.com/toolbailiff/bailiff/classify/internal/lexicon"
	"github.com/toolbailiff/bailiff/classify/internal/params"
	"github.com/toolbailiff/bailiff/policy"
)

// withQueries raises a seeming read that hands the caller's query to a database,
// whose language can write too. A promise that it only reads is heard later.
func (d *definition) withQueries(f sign) sign {
	if f.category != policy.Read || has(d.name.words, lexicon.Examines) || has(d.context, lexicon.NotQuery) {
		return f
	}
	if database, ok := d.queriedDatabase(f); ok {
		return sign{category: policy.Execute, firm: true, because: "It takes a query for " + quote(database.Text) + ", with no promise to be read-only"}
	}
	return f
}

// queriedDatabase returns the word for the database or its language.
func (d *definition) queriedDatabase(f sign) (lexicon.Token, bool) {
	name, verb := d.name.words, f.verb
	isQuery := func(t lexicon.Token) bool { return t.Base == "query" && t.Form == lexicon.Plain }
	// Not "get_query_plan", nor "query_logs".
	queries := slices.ContainsFunc(name, isQuery) && !verb.Is(lexicon.Retrieval) && !name[len(name)-1].Is(lexicon.Report)
	isBare := len(name) == 2 && has(name, lexicon.SQL, lexicon.Database) && verb.Base != "search" && verb.Base != "find" // "neo4j_read"
	database, named := find(head(d.context, len(name)+2*maxObjectWords), lexicon.SQL, lexicon.Database)
	if len(d.params) == 0 { // "Query a database" may take no more than filters
		asksForReport := f.paired && verb.Base == "query" // "query_metrics"
		return database, queries && named && !asksForReport && database.Base != "database" && database.Base != "db"
	}
	for _, p := range d.params {
		about := lexicon.Prose(clip(p.Description, maxParamText))
		if !holdsQuery(p) || has(about, lexicon.NotQuery, lexicon.ReadOnly) {
			continue
		}
		if language, ok := find(head(about, maxObjectWords), lexicon.SQL); ok && (p.Required || queries) {
			return language, true
		}
		if (queries || isBare || p.Required && has(about, lexicon.Calls)) && named {
			return database, true
		}
	}
	return lexicon.Token{}, false
}

func holdsQuery(p params.Param) bool {
	return p.Text && len(p.Enum) == 0 && parameter(p).Is(lexicon.Query)
}

// Package project holds the tests that concern the repository as a whole: the
// order of its imports, its recorded API and the snippets in its docs.
package project

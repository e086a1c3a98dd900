// Package match compares names and text: without regard to letter case, against
// a pattern with stars, and to find what a misspelling was meant to be.
package match

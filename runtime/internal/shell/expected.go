package shell

import (
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// expected lists the literal operands of a script's comparisons and case patterns.
func expected(file *syntax.File) (texts []string) {
	add := func(word *syntax.Word) {
		if text, ok := literal(word.Parts); ok {
			texts = append(texts, strings.NewReplacer("*", "", "?", "x").Replace(text))
		}
	}
	syntax.Walk(file, func(node syntax.Node) bool {
		switch node := node.(type) {
		case *syntax.CaseItem:
			for _, word := range node.Patterns {
				add(word)
			}
		case *syntax.CallExpr:
			for i := 2; i < len(node.Args)-1; i++ {
				if comparisons[node.Args[i].Lit()] != nil {
					add(node.Args[i-1])
					add(node.Args[i+1])
				}
			}
		}
		return true
	})
	slices.Sort(texts)
	return slices.DeleteFunc(slices.Compact(texts), func(text string) bool { return text == "" })
}

// Print the definitions of the Go files named on standard input, by Go's own parser.
package main

import (
	"bufio"
	"encoding/json"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"os"
	"reflect"
	"strings"
)

func tree(root ast.Node) string {
	var out strings.Builder
	ast.Inspect(root, func(node ast.Node) bool {
		if node == nil {
			out.WriteString(")")
			return true
		}
		fmt.Fprintf(&out, "(%T", node)
		value := reflect.ValueOf(node).Elem()
		for at := 0; at < value.NumField(); at++ {
			switch field := value.Field(at).Interface().(type) {
			case string, bool, token.Token, ast.ChanDir:
				fmt.Fprintf(&out, " %v", field)
			case token.Pos:
				if name := value.Type().Field(at).Name; name == "Ellipsis" || name == "Assign" {
					fmt.Fprint(&out, field.IsValid())
				}
			}
		}
		return true
	})
	return out.String()
}

func main() {
	paths, out := bufio.NewScanner(os.Stdin), json.NewEncoder(os.Stdout)
	for paths.Scan() {
		files := token.NewFileSet()
		file, err := parser.ParseFile(files, paths.Text(), nil, parser.SkipObjectResolution)
		if err != nil {
			continue
		}
		print := func(node ast.Node, name string) {
			lines := []int{files.Position(node.Pos()).Line, files.Position(node.End()).Line}
			out.Encode([]any{paths.Text(), name, lines, tree(node)})
		}
		for _, declaration := range file.Decls {
			switch node := declaration.(type) {
			case *ast.FuncDecl:
				name := node.Name.Name
				if node.Recv != nil {
					name = strings.TrimPrefix(types.ExprString(node.Recv.List[0].Type), "*") + "." + name
				}
				print(node, name)
			case *ast.GenDecl:
				if node.Tok == token.TYPE && len(node.Specs) == 1 {
					print(node, node.Specs[0].(*ast.TypeSpec).Name.Name)
				}
			}
		}
	}
}

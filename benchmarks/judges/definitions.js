// Print the definitions of the TypeScript files named on standard input, by the compiler's parser.
const fs = require("fs");
const ts = require("typescript");

function tree(node) {
  if (ts.isParenthesizedExpression(node)) return tree(node.expression);
  const parts = [node.kind, node.operator, node.flags & ts.NodeFlags.BlockScoped];
  parts.push(ts.isJsxText(node) ? node.text.trim().replace(/\s+/g, " ") : node.text);
  ts.forEachChild(node, (child) => {
    if (!(ts.isJsxText(child) && !child.text.trim())) parts.push(tree(child));
  });
  return parts;
}

for (const path of fs.readFileSync(0, "utf8").split("\n").filter(Boolean)) {
  const file = ts.createSourceFile(path, fs.readFileSync(path, "utf8"), ts.ScriptTarget.Latest);
  const line = (offset) => file.getLineAndCharacterOfPosition(offset).line + 1;
  const print = (node, name) => {
    const lines = [line(node.getStart(file)), line(node.end)];
    console.log(JSON.stringify([path, name, lines, JSON.stringify(tree(node))]));
  };
  for (const node of file.statements) {
    const name = (ts.isVariableStatement(node) ? node.declarationList.declarations[0] : node).name;
    if (ts.isClassDeclaration(node) && name) {
      for (const member of node.members.filter((member) => member.body)) {
        print(member, `${name.text}.${member.name?.text ?? "constructor"}`);
      }
    } else if (name?.text) {
      print(node, name.text);
    }
  }
}

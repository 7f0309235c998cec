//! Print the definitions of the Rust files named on standard input, by `syn`.
use quote::ToTokens;
use syn::{spanned::Spanned, ImplItem, Item};

fn print(path: &str, name: String, node: &dyn ToTokens) {
    let tokens = node.to_token_stream();
    let lines = vec![tokens.span().start().line, tokens.span().end().line];
    let tree = tokens.to_string().replace(" ,", ",");
    let tree = tree.replace(",)", ")").replace(",]", "]").replace(", }", " }");
    println!("{}", json::array![path, name, lines, tree]);
}

fn walk(path: &str, items: &[Item]) {
    for item in items {
        match item {
            Item::Fn(node) => print(path, node.sig.ident.to_string(), node),
            Item::Struct(node) => print(path, node.ident.to_string(), node),
            Item::Enum(node) => print(path, node.ident.to_string(), node),
            Item::Mod(node) => node.content.iter().for_each(|inner| walk(path, &inner.1)),
            Item::Impl(node) => {
                let owner = node.self_ty.to_token_stream().to_string();
                let owner = owner.split(" <").next().unwrap();
                for member in &node.items {
                    if let ImplItem::Fn(method) = member {
                        print(path, format!("{owner}.{}", method.sig.ident), method);
                    }
                }
            }
            _ => {}
        }
    }
}

fn main() {
    for path in std::io::stdin().lines().map(Result::unwrap) {
        if let Ok(file) = syn::parse_file(&std::fs::read_to_string(&path).unwrap()) {
            walk(&path, &file.items);
        }
    }
}

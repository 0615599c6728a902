// A CodeMirror tokenizer for LLVM IR, which JupyterLab lacks. The first pattern to match wins.
const TOKENS = [
  [/^;.*/, "comment"],
  [/^c?"[^"]*"?/, "string"],
  [/^[-\w.$']+:/, "labelName"],
  [/^%("[^"]*"|[-\w.$]+)/, "variableName"],
  [/^@("[^"]*"|[-\w.$]+)/, "variableName.function.definition"],
  [/^[!#][-\w.$]*/, "meta"],
  [/^(0x[\dA-Z]+|-?\d+(\.\d*)?(e[-+]?\d+)?)/i, "number"],
  [/^(i\d+|half|bfloat|float|double|fp128|x86_fp80|ptr|void|label|metadata)\b/, "typeName.standard"],
  [/^(true|false|null|none|undef|poison|zeroinitializer)\b/, "atom"],
  // Names all carry a sigil, so any bare word is an instruction, a flag or an attribute.
  [/^\w+/, "keyword"],
];

export const llvm = {
  name: "llvm",
  languageData: { commentTokens: { line: ";" } },
  token(stream) {
    const found = TOKENS.find(([pattern]) => stream.match(pattern));
    if (!found) stream.next();
    return found?.[1] ?? null;
  },
};

// Highlights the body of a `%%enzyme --lang ...` cell in the language that it names.
import { llvm } from "./llvm.js";

// Blank lines and comments may stand above the magic.
const HEADER = /^(?:\s*(?:#|\/\/|;).*\n)*\s*%%enzyme(?:[ \t].*)?/;
const HEADER_LIMIT = 4000; // Characters; every keystroke in every cell looks at them.
const LANG = /\s--lang[\s=]+["']?(cpp|c\+\+|c|llvm)["']?(?=\s|$)/;

function languageNamedIn(doc) {
  const header = HEADER.exec(doc.sliceString(0, HEADER_LIMIT));
  return header && LANG.exec(header[0])?.[1];
}

export async function createPlugin(shared) {
  const { IEditorExtensionRegistry, IEditorLanguageRegistry, EditorExtensionRegistry } =
    await shared("@jupyterlab/codemirror");
  const { Compartment, Prec } = await shared("@codemirror/state");
  const { ViewPlugin } = await shared("@codemirror/view");
  const { Language, StreamLanguage } = await shared("@codemirror/language");
  const { Parser, parseMixed } = await shared("@lezer/common");

  const upToMagic = StreamLanguage.define({
    startState: () => ({ inBody: false }),
    token(stream, state) {
      const wasInBody = state.inBody;
      const isMagic = stream.match(/^\s*%%enzyme/);
      state.inBody ||= Boolean(isMagic);
      stream.skipToEnd();
      return wasInBody ? null : isMagic ? "meta" : "comment";
    },
  });

  // `body`, applied only below the magic, which is not valid in any of these languages.
  function belowMagic(body) {
    const nest = parseMixed((node, input) => {
      const from = node.type.isTop && HEADER.exec(input.read(0, Math.min(input.length, HEADER_LIMIT)))?.[0].length;
      return from && from < node.to ? { parser: body.parser, overlay: [{ from, to: node.to }] } : null;
    });
    class CellParser extends Parser {
      createParse(input, _fragments, ranges) {
        return nest(upToMagic.parser.startParse(input, [], ranges), input, [], ranges);
      }
    }
    // The first language that an editor has is the one it uses.
    return Prec.highest(new Language(upToMagic.data, new CellParser()));
  }

  async function load(name, languages) {
    if (name === "llvm") return belowMagic(StreamLanguage.define(llvm));
    const { support } = await languages.getLanguage(name === "c" ? "text/x-csrc" : "text/x-c++src");
    return belowMagic(support.language);
  }

  function highlighting(languages) {
    const override = new Compartment();
    const follower = ViewPlugin.define((view) => {
      let current;
      async function follow() {
        const name = languageNamedIn(view.state.doc) || undefined;
        if (name === current) return;
        current = name;
        // Awaiting also takes the change out of the update that is in progress.
        const language = await (name ? load(name, languages) : []);
        if (name === current) view.dispatch({ effects: override.reconfigure(language) });
      }
      follow();
      return { update: (update) => update.docChanged && follow() };
    });
    return [override.of([]), follower];
  }

  return {
    id: "enzbench:highlighting",
    description: "Highlights %%enzyme cells as C, C++ or LLVM IR.",
    autoStart: true,
    requires: [IEditorExtensionRegistry, IEditorLanguageRegistry],
    activate(_app, extensions, languages) {
      extensions.addExtension({
        name: "enzbench:highlighting",
        factory: () => EditorExtensionRegistry.createImmutableExtension(highlighting(languages)),
      });
    },
  };
}

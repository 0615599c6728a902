// What JupyterLab loads: a module-federation container, written out so that there is no build step.
// The plugin needs only libraries that JupyterLab already shares with its extensions.
(() => {
  const here = document.currentScript.src;
  let shareScope;

  async function shared(name) {
    const [provider] = Object.values(shareScope[name]);
    return (await provider.get())();
  }

  window._JUPYTERLAB ??= {};
  window._JUPYTERLAB.enzbench = {
    init(scope) {
      shareScope = scope;
    },
    async get() {
      const { createPlugin } = await import(new URL("plugin.js", here));
      const plugin = await createPlugin(shared);
      return () => ({ __esModule: true, default: plugin });
    },
  };
})();

// The block's editor view. The server renders its products.
(() => {
  const { createElement } = wp.element;
  const { InspectorControls, useBlockProps } = wp.blockEditor;
  const { PanelBody, Placeholder, RangeControl, SelectControl, TextControl } = wp.components;
  const { labels, lists } = window.shoprecEditor;

  const BlockEditor = ({ attributes, setAttributes }) => {
    const createControl = (component, name, properties) =>
      createElement(component, {
        label: labels[name],
        value: attributes[name],
        onChange: (value) => setAttributes({ [name]: value }),
        ...properties,
      });
    const options = Object.entries(lists).map(([value, label]) => ({ value, label }));
    const controls = createElement(
      PanelBody,
      null,
      createControl(SelectControl, "list", { options }),
      createControl(TextControl, "title"),
      createControl(RangeControl, "limit", { min: 1, max: 24 }),
      createControl(RangeControl, "columns", { min: 1, max: 6 }),
      createControl(TextControl, "category"),
      createControl(TextControl, "placement"),
    );
    const label = attributes.title || lists[attributes.list];
    return createElement(
      "div",
      useBlockProps(),
      createElement(InspectorControls, null, controls),
      createElement(Placeholder, { icon: "products", label, instructions: labels.instructions }),
    );
  };

  wp.blocks.registerBlockType("shoprec/list", { edit: BlockEditor, save: () => null });
})();

// uPlot's minified build, which index.html loads as a classic script. It is half the size of its module.

/** @type {typeof import("uplot")} */
export const uPlot = Reflect.get(window, "uPlot");

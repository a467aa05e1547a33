export * from "./buttons";
export * from "./dialogs";
export * from "./display";
export * from "./format";
export * from "./forms";
export * from "./layout";
export * from "./states";
export * from "./toast";

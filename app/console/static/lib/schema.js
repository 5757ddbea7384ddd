// The API's own description of its requests, from which the forms are made.

import { send } from "./api.js";

const USERS_NAMES = new Set(["where", "min_scores"]); // objects whose names are no fields
let openapi = null;

/** The JSON Schema of a job's body. */
export async function jobSchema(kind) {
  openapi ??= await send({ path: ["..", "openapi.json"] });
  return objectOf(openapi.paths[`/v1/jobs/${kind}`].post.requestBody.content["application/json"].schema);
}

/** The names of the settings that apply to any of these algorithms: those that its versions record. */
export function settingsOf(algorithms) {
  const records = variantsOf(openapi.components.schemas.VersionDetails.properties.params).map(
    ({ properties }) => properties,
  );
  const applies = ({ algorithm }) => valuesOf(algorithm).some((name) => algorithms.includes(name));
  return new Set(records.filter(applies).flatMap(Object.keys));
}

/** The forms that a value may take, other than null. */
export function variantsOf(schema) {
  if (schema.$ref) return variantsOf(openapi.components.schemas[schema.$ref.split("/").pop()]);
  const members = schema.anyOf ?? schema.oneOf;
  if (members) return members.flatMap(variantsOf);
  return schema.type === "null" ? [] : [schema];
}

/** The variant that has named fields. Of several, it is the one of the value's `kind`. */
export function objectOf(schema, value) {
  const objects = variantsOf(schema).filter(({ properties }) => properties);
  return objects.find(({ properties }) => properties.kind?.const === value?.kind) ?? objects[0];
}

export const arrayOf = (schema) => variantsOf(schema).find(({ type }) => type === "array");
export const typesOf = (schema) => new Set(variantsOf(schema).map(({ type }) => type));

/** Every value that is allowed, if they can be listed. */
export function valuesOf(schema) {
  const lists = variantsOf(schema).map(
    (variant) => variant.enum ?? ("const" in variant ? [variant.const] : variant.type === "boolean" && [true, false]),
  );
  return lists.every(Boolean) ? lists.flat() : null;
}

/** A column is given by its name or its position, and nothing else is. */
export const isColumn = (schema) => [...typesOf(schema)].sort().join() === "integer,string";

export const namesDatasets = (field) => /(^|_)datasets?$|^(queries|documents)$/.test(field);

/** Every dataset that a body names. */
export function datasetsIn(body) {
  return Object.entries(body ?? {}).flatMap(([field, value]) => {
    if (namesDatasets(field)) return value ?? [];
    return typeof value === "object" && !USERS_NAMES.has(field) ? datasetsIn(value) : [];
  });
}

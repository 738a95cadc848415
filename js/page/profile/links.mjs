// The ways to a function's page.

import { addressTo } from "../common/address.mjs";
import { codeName } from "../common/widgets.mjs";
import { profile } from "./data.mjs";

/**
 * @param {number} row
 * @param {...(string | number)} more the view, and a line in it
 */
export const addressOf = (row, ...more) => addressTo(["function", profile.functions[row].id, ...more]);

/**
 * @param {number} row
 * @param {string | null} [note]
 */
export function bareLink(row, note) {
  const { name, full_name } = profile.functions[row];
  return codeName(name, { href: addressOf(row), title: full_name ?? name, note });
}

/**
 * @param {number} row
 * @param {...(string | number)} more the view, and a line in it
 */
export const functionLink = (row, ...more) => Object.assign(bareLink(row, profile.functions[row].about), { href: addressOf(row, ...more) });

/**
 * Returns the text that a search for a function looks at.
 * @param {number} row
 */
export const searchedName = (row) => `${profile.functions[row].name} ${profile.functions[row].full_name ?? ""}`;

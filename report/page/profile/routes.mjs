// A server's requests, by method and route.

import { grouped } from "../common/numbers.mjs";
import { sortedTable } from "../common/sorted-table.mjs";
import { card, figureCell, grid, nameCell, shareCell } from "../common/widgets.mjs";
import { profile } from "./data.mjs";

/** @typedef {import("../common/sorted-table.mjs").Column<[string, import("./data.mjs").RouteCost]>} RouteColumn */

const ROUTES_NOTE = "exact; the median, 99th percentile and worst are of each request's instructions";

/** @type {(title: string, figure: (cost: import("./data.mjs").RouteCost) => number | undefined) => RouteColumn} */
const routeColumn = (title, figure) => ({ title, key: ([, cost]) => figure(cost) ?? null, cell: ([, cost]) => figureCell(grouped(figure(cost) ?? null)) });

/** @type {RouteColumn[]} */
const ROUTE_COLUMNS = [
  { ...routeColumn("share", (cost) => cost.instructions?.total), cell: ([, cost]) => shareCell(cost.instructions?.total ?? 0, profile.instructions ?? 0) },
  routeColumn("requests", (cost) => cost.count),
  routeColumn("failed", (cost) => cost.failed),
  routeColumn("median", (cost) => cost.instructions?.median),
  routeColumn("99th", (cost) => cost.instructions?.p99),
  routeColumn("worst", (cost) => cost.instructions?.worst),
  { title: "route", cell: ([route]) => nameCell(route) },
];

/** @param {number} most */
export function routesCard(most) {
  const rows = profile.routes.slice(0, most).map((route) => ROUTE_COLUMNS.map(({ cell }) => cell(route)));
  return rows.length > 0 && card("Routes", ROUTES_NOTE, grid(ROUTE_COLUMNS.map(({ title }) => title), rows));
}

export const routesView = () => [card("Routes", ROUTES_NOTE, sortedTable("routes", profile.routes, ([route]) => route, ROUTE_COLUMNS))];

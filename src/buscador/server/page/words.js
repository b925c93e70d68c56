// All that the page says, in Spanish and in English.

const WORDS = {
  other: ["English", "Español"],
  query: ["Consulta", "Query"],
  ask: ["¿Qué buscas?", "What are you looking for?"],
  search: ["Buscar", "Search"],
  ranking: ["Orden", "Ranking"],
  compare: ["Comparar con", "Compare with"],
  none: ["nada", "nothing"],
  unit: ["Mostrar", "Show"],
  documents: ["documentos", "documents"],
  passages: ["pasajes", "passages"],
  size: ["Documentos: {}", "Documents: {}"],
  filter: ["Filtro", "Filter"],
  filterExample: ["campo:valor", "field:value"],
  fields: ["Campos", "Fields"],
  remove: ["Quitar el filtro {}", "Remove the filter {}"],
  matches: ["{} coincidencias", "{} matches"],
  oneMatch: ["1 coincidencia", "1 match"],
  nearest: ["Los más cercanos", "The nearest"],
  noHits: ["Sin resultados", "No results"],
  shared: ["{} en común", "{} in common"],
  didYouMean: ["¿Quisiste decir {}?", "Did you mean {}?"],
  more: ["Más resultados", "More results"],
  page: ["pág. {}", "p. {}"],
  onlyHere: ["solo aquí", "only here"],
  otherRank: ["Puesto {} en la otra lista", "Place {} in the other list"],
  close: ["Cerrar", "Close"],
  grade: ["Calificar", "Grade"],
  grade0: ["No relevante", "Not relevant"],
  grade1: ["Relacionado", "Related"],
  grade2: ["Relevante", "Relevant"],
  grade3: ["Perfecto", "Perfect"],
  graded: ["Juicios: {} · Consultas: {}", "Judgments: {} · Queries: {}"],
  exportQrels: ["Exportar qrels", "Export qrels"],
  exportTopics: ["Exportar consultas", "Export queries"],
  forget: ["Borrar", "Clear"],
  sure: ["¿Borrar todos los juicios de este navegador?", "Clear every judgment in this browser?"],
  token: ["Este servidor pide un token", "This server asks for a token"],
  wrongToken: ["El token no es válido", "The token is wrong"],
  enter: ["Entrar", "Enter"],
  offline: ["El servidor no responde.", "The server doesn't answer."],
  keys: [
    "Teclado: / para buscar, ↑ ↓ ← → para moverse, Intro para leer, 0 a 3 para calificar.",
    "Keyboard: / to search, ↑ ↓ ← → to move, Enter to read, 0 to 3 to grade.",
  ],
  help: [
    [
      ['"tipo de cambio"', "una frase"],
      ["contrato -borrador", "sin una palabra"],
      ["té AND (rojo OR verde)", "operadores"],
      ["export*  maqina~", "un prefijo, una errata"],
      ["año:[2020 TO *]", "un campo"],
    ],
    [
      ['"exchange rate"', "a phrase"],
      ["contract -draft", "without a word"],
      ["tea AND (hot OR iced)", "operators"],
      ["export*  machne~", "a prefix, a typo"],
      ["year:[2020 TO *]", "a field"],
    ],
  ],
};

export let language = localStorage.getItem("buscador.language") ?? (navigator.language.startsWith("es") ? "es" : "en");

export function switchLanguage() {
  language = language === "es" ? "en" : "es";
  localStorage.setItem("buscador.language", language);
}

export const words = (name) => WORDS[name][language === "es" ? 0 : 1];

/** A sentence with each {} filled in. */
export function say(name, ...values) {
  return words(name).replaceAll("{}", () => values.shift().toLocaleString(language));
}

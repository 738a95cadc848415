//! The sections and index spaces of one core module.

use crate::{Error, FunctionIndex};
use std::ops::Range;
use wasmparser::{
    BinaryReader, CompositeInnerType, CustomSectionReader, Data, DataSectionReader, Element,
    Export, FuncType, FunctionBody, Global, Import, Operator, Payload, SubType, Table, TableType,
    TypeRef,
};

/// Where a section lies in the file.
#[derive(Clone)]
#[non_exhaustive]
pub struct Section<'a> {
    /// The section's id; 0 for a custom section.
    pub id: u8,
    /// The whole section, with its id and size.
    pub range: Range<usize>,
    /// What follows the size.
    pub contents: Range<usize>,
    /// The name and data of a custom section.
    pub custom: Option<CustomSectionReader<'a>>,
}

/// A core module. All ranges are offsets in the file, which may be a component around it.
#[derive(Default)]
#[non_exhaustive]
pub struct CoreModule<'a> {
    /// The whole file.
    pub file: &'a [u8],
    /// The module's own bytes.
    pub range: Range<usize>,
    /// Every section, in order.
    pub sections: Vec<Section<'a>>,
    /// The type index space, with recursion groups flattened.
    pub types: Vec<SubType>,
    /// Every import, in order.
    pub imports: Vec<Import<'a>>,
    /// The type index of each function, imports first.
    pub function_types: Vec<u32>,
    /// The type of each table, imports first.
    pub table_types: Vec<TableType>,
    /// The type index of each tag, imports first.
    pub tag_types: Vec<u32>,
    /// The number of memories, with imports.
    pub memory_count: u32,
    /// The number of globals, with imports.
    pub global_count: u32,
    /// The tables that the module defines.
    pub tables: Vec<Table<'a>>,
    /// The globals that the module defines.
    pub globals: Vec<Global<'a>>,
    /// Every export, in order.
    pub exports: Vec<Export<'a>>,
    /// Every element segment, in order.
    pub elements: Vec<Element<'a>>,
    /// The start function.
    pub start: Option<FunctionIndex>,
    /// Each defined function's body, from its locals declaration.
    pub bodies: Vec<Range<usize>>,
    /// What the component around it calls it.
    pub(crate) name_in_component: Option<&'a str>,
}

impl<'a> CoreModule<'a> {
    pub(crate) fn starting_at(file: &'a [u8], header: Range<usize>) -> Self {
        Self { file, range: header, ..Self::default() }
    }

    pub(crate) fn add(&mut self, payload: Payload<'a>) -> Result<(), Error> {
        if let Some((id, contents)) = payload.as_section() {
            let custom = match &payload {
                Payload::CustomSection(custom) => Some(custom.clone()),
                _ => None,
            };
            let range = self.range.end..contents.end;
            self.range.end = contents.end;
            self.sections.push(Section { id, range, contents, custom });
        }
        match payload {
            Payload::TypeSection(groups) => {
                for group in groups {
                    self.types.extend(group?.into_types());
                }
            }
            Payload::ImportSection(imports) => {
                for import in imports.into_imports() {
                    self.add_import(import?);
                }
            }
            Payload::FunctionSection(types) => append(&mut self.function_types, types)?,
            Payload::TableSection(tables) => {
                append(&mut self.tables, tables)?;
                self.table_types.extend(self.tables.iter().map(|table| table.ty));
            }
            Payload::MemorySection(memories) => {
                self.memory_count = self.memory_count.saturating_add(memories.count());
            }
            Payload::TagSection(tags) => {
                for tag in tags {
                    self.tag_types.push(tag?.func_type_idx);
                }
            }
            Payload::GlobalSection(globals) => {
                append(&mut self.globals, globals)?;
                self.global_count += self.globals.len() as u32;
            }
            Payload::ExportSection(exports) => append(&mut self.exports, exports)?,
            Payload::ElementSection(elements) => append(&mut self.elements, elements)?,
            Payload::StartSection { func, .. } => self.start = Some(FunctionIndex(func)),
            Payload::CodeSectionEntry(body) => self.bodies.push(body.range()),
            _ => {}
        }
        Ok(())
    }

    fn add_import(&mut self, import: Import<'a>) {
        match import.ty {
            TypeRef::Func(ty) | TypeRef::FuncExact(ty) => self.function_types.push(ty),
            TypeRef::Table(ty) => self.table_types.push(ty),
            TypeRef::Memory(_) => self.memory_count += 1,
            TypeRef::Global(_) => self.global_count += 1,
            TypeRef::Tag(tag) => self.tag_types.push(tag.func_type_idx),
        }
        self.imports.push(import);
    }

    /// Returns the imports that are functions, in the order of their indices.
    pub fn function_imports(&self) -> impl Iterator<Item = &Import<'a>> {
        self.imports
            .iter()
            .filter(|import| matches!(import.ty, TypeRef::Func(_) | TypeRef::FuncExact(_)))
    }

    /// Returns the number of imported functions, which is the index of the first defined one.
    pub fn imported_function_count(&self) -> u32 {
        (self.function_types.len() - self.bodies.len()) as u32
    }

    /// Returns the number of imported tables.
    pub fn imported_table_count(&self) -> u32 {
        (self.table_types.len() - self.tables.len()) as u32
    }

    /// Returns the number of imported memories.
    pub fn imported_memory_count(&self) -> u32 {
        self.imports.iter().filter(|import| matches!(import.ty, TypeRef::Memory(_))).count() as u32
    }

    /// Returns the type at `index`, if it is a function type.
    pub fn signature(&self, index: u32) -> Option<&FuncType> {
        match &self.types.get(index as usize)?.composite_type.inner {
            CompositeInnerType::Func(signature) => Some(signature),
            _ => None,
        }
    }

    /// Returns the body of the `position`-th defined function.
    pub fn body(&self, position: usize) -> FunctionBody<'a> {
        let range = self.bodies[position].clone();
        FunctionBody::new(BinaryReader::new(&self.file[range.clone()], range.start))
    }

    /// Returns the operators of the `position`-th defined function, up to any that is malformed.
    pub fn operators(&self, position: usize) -> impl Iterator<Item = Operator<'a>> + use<'a> {
        self.body(position).get_operators_reader().into_iter().flatten().map_while(Result::ok)
    }

    /// Returns the data segments, up to any that is malformed.
    pub fn data_segments(&self) -> impl Iterator<Item = Data<'a>> + use<'a> {
        const DATA_SECTION: u8 = 11;
        let section = self.sections.iter().find(|section| section.id == DATA_SECTION);
        let segments = section.and_then(|Section { contents, .. }| {
            let reader = BinaryReader::new(&self.file[contents.clone()], contents.start);
            DataSectionReader::new(reader).ok()
        });
        segments.into_iter().flatten().map_while(Result::ok)
    }

    /// Returns the custom sections, in order.
    pub fn custom_sections(&self) -> impl Iterator<Item = &CustomSectionReader<'a>> {
        self.sections.iter().filter_map(|section| section.custom.as_ref())
    }

    /// Returns the first custom section called `name`.
    pub fn custom_section(&self, name: &str) -> Option<&CustomSectionReader<'a>> {
        self.custom_sections().find(|custom| custom.name() == name)
    }
}

fn append<T>(
    list: &mut Vec<T>,
    items: impl IntoIterator<Item = wasmparser::Result<T>>,
) -> Result<(), Error> {
    for item in items {
        list.push(item?);
    }
    Ok(())
}

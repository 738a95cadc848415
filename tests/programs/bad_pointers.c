// Each export follows a bad pointer on the line that is marked with its name.
#define EXPORT(name) __attribute__((export_name(#name))) int name(void)

struct node { int key, left, right, value; struct node *next; };
struct node *volatile bad = (struct node *)0x7fff0000;
struct node good = {1, 2, 3, 4, (struct node *)0x7fff0000};

EXPORT(load_then_local) {
  int a = 1;
  return bad->key + a; // load_then_local
}

EXPORT(same_offset_as_a_local) {
  int a = 1;
  return bad->value + a; // same_offset_as_a_local
}

EXPORT(compared_with_a_local) {
  struct node *p = bad;
  int limit = 3;
  if (p->key < limit) // compared_with_a_local
    return 1;
  return 0;
}

EXPORT(walks_a_list) {
  int sum = 0;
  for (struct node *p = &good; p; p = p->next)
    sum = p->value + sum; // walks_a_list
  return sum;
}

EXPORT(indexes) {
  int i = 2, j = 5, *array = (int *)bad;
  if (good.key)
    j++;
  return array[i] * j + i; // indexes
}

EXPORT(updates) {
  struct node *p = bad;
  int step = 2;
  p->left += step; // updates
  return step;
}

EXPORT(stores) {
  struct node *p = bad;
  int a = 1;
  a = 2;
  p->right = a; // stores
  return a;
}

EXPORT(chases) {
  struct node *p = &good;
  int a = p->key;
  return (p->next->key ^ a) + p->key; // chases
}

int main(void) {}

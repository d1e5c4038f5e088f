/*
 * Greedy strategy driven by a penalty score.
 */
#include "nanaref.hpp"
#include <vector>
#include <algorithm>

typedef std::vector<int> CardRow;

struct SlotChoice
{
  Answer action;
  double penalty;
};

double rowPenalty(const CardRow &row);
double drawPenalty(const View &state);
SlotChoice chooseSlot(const CardRow &row, Cards incoming);
Answer onTurn(const View &state);
Answer onOffer(const View &state, Cards incoming);

int main()
{
  serve(onTurn, onOffer);
}

Answer onOffer(const View &state, Cards incoming)
{
  return chooseSlot(state.hand, incoming).action;
}

/* mean over 1..7 */
double drawPenalty(const View &state)
{
  if (state.pile_size == 0)
  {
    return rowPenalty(state.hand);
  }
  double acc = 0;
  for (int face = 1; face <= 7; ++face)
  {
    acc += chooseSlot(state.hand, { 1, face }).penalty;
  }
  return acc / 7;
}

Answer onTurn(const View &state)
{
  Answer chosen = PASS;
  double record = state.can_pass
                    ? drawPenalty(state)
                    : 1e9;

  for (const Play &mv : state.legal_plays)
  {
    CardRow after = state.hand;
    after.erase(after.begin() + mv.start,
                after.begin() + mv.start + mv.count);
    if (after.empty())
    {
      return mv;
    }

    double p = state.table
                 ? chooseSlot(after, *state.table).penalty
                 : rowPenalty(after);
    if (p < record)
    {
      record = p;
      chosen = mv;
    }
  }
  return chosen;
}

double rowPenalty(const CardRow &row)
{
  double acc = 0;
  for (size_t lo = 0, hi = 0; lo < row.size(); lo = hi)
  {
    while (hi < row.size() && row[hi] == row[lo])
    {
      ++hi;
    }
    size_t width = hi - lo;
    acc += 1.0 + (0.9 - 0.08 * row[lo]) / (width * width);
  }
  return acc;
}

SlotChoice chooseSlot(const CardRow &row, Cards incoming)
{
  SlotChoice chosen { DISCARD, rowPenalty(row) };
  for (size_t idx = 0; idx <= row.size(); ++idx)
  {
    CardRow trial = row;
    trial.insert(trial.begin() + idx,
                 incoming.count,
                 incoming.value);
    double p = rowPenalty(trial);
    if (p < chosen.penalty)
    {
      chosen = { keep(idx), p };
    }
  }
  return chosen;
}
